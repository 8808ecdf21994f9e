"""A real Jupyter server and a real Chromium. The benchmarks use these too."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import psutil
from playwright.sync_api import expect, sync_playwright

from tests.support.kernels import kernel_variables, without_our_settings
from tests.support.workflows import write

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
}
NO_LAB_EXTENSION = {"disabledExtensions": {"agentic-nb": True}}
expect.set_options(timeout=60_000)


@contextlib.contextmanager
def chromium():
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        raise RuntimeError("Install Chromium (`apt-get install chromium`), or set CHROMIUM to it.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


class Server:
    """Our extensions are off, since all else must work without them, unless `python` is given."""

    def __init__(self, folder, *flags, python=None):
        self.root = folder / "root"
        self.root.mkdir()
        self.token = secrets.token_hex()
        self.settings = folder / "config" / "lab" / "user-settings"
        for plugin, values in QUIET.items():
            self.set(plugin, values)
        if python is None:
            write(folder / "config/labconfig/page_config.json", json.dumps(NO_LAB_EXTENSION))
            flags = (*flags, "--ServerApp.jpserver_extensions=agentic_nb.server=False")
        self._kernels = folder / "data" / "kernels"
        environment = without_our_settings() | {
            "JUPYTER_CONFIG_DIR": str(folder / "config"),
            "JUPYTER_DATA_DIR": str(folder / "data"),
            "JUPYTER_RUNTIME_DIR": str(folder / "runtime"),
            "JUPYTER_TOKEN": self.token,
        }
        command = [
            *(python or sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
            *("--port=0", "--ip=127.0.0.1", "--LabApp.expose_app_in_browser=True"),
            "--LabApp.extension_manager=readonly",
            "--JupyterNotebookApp.expose_app_in_browser=True",
            *flags,
        ]
        with (folder / "server.log").open("w") as log:
            self._process = subprocess.Popen(
                command, cwd=self.root, env=environment, stdout=log, stderr=log
            )
        self.url = self._wait_for_address(folder)

    def _wait_for_address(self, folder):
        while self._process.poll() is None:
            for path in folder.glob("runtime/jpserver-*.json"):
                with contextlib.suppress(ValueError):
                    return json.loads(path.read_text())["url"]
            time.sleep(0.1)
        raise RuntimeError((folder / "server.log").read_text())

    def set(self, plugin, values):
        path = self.settings / f"{plugin.replace(':', '/')}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))

    def kernel_named(self, version):
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        argv.append("--ext=agentic_nb")  # 7.0 to 7.3 can hang on a front end's first requests.
        spec = {"argv": argv, "display_name": version, "language": "python"}
        (self._kernels / version).mkdir(parents=True, exist_ok=True)
        text = json.dumps(spec | {"env": kernel_variables(version)})
        (self._kernels / version / "kernel.json").write_text(text)
        return version

    def children(self):
        return psutil.Process(self._process.pid).children()

    def close(self):
        self._process.terminate()
        self._process.wait()


class Tab:
    """One document or folder, open in JupyterLab or, if `classic`, in Notebook 7."""

    def __init__(self, browser, server, name, width=1400, height=1400, classic=False):
        self.server = server
        self.page = browser.new_page(viewport={"width": width, "height": height})
        self.page.set_default_timeout(60_000)
        app = "notebooks" if classic else f"lab/workspaces/{secrets.token_hex(4)}/tree"
        self.page.goto(f"{server.url}{app}/{name}?token={server.token}")
        if name.endswith(".ipynb"):
            self.wait_for_kernel()
        else:
            self.page.wait_for_function("window.jupyterapp?.restored.then(() => true)")

    def wait_for_kernel(self, status="idle"):
        self.page.wait_for_function(
            """status => {
                const context = window.jupyterapp?.shell.currentWidget?.sessionContext;
                const kernel = context?.session?.kernel;
                const connected = kernel?.connectionStatus === "connected";
                return connected && (!status || kernel.status === status);
            }""",
            arg=status,
        )

    def command(self, name, **arguments):
        """Starts a command. It doesn't wait, since Run All ends only after the gates do."""
        script = "([name, args]) => { window.jupyterapp.commands.execute(name, args); }"
        self.page.evaluate(script, [name, arguments])

    def run_all(self):
        self.command("notebook:run-all-cells")

    def cell(self, words):
        editor = self.page.locator(".jp-InputArea-editor", has_text=words)
        return self.page.locator(".jp-CodeCell", has=editor)

    def run_cells(self, *words):
        """For each of these, the first code cell that has them."""
        for each in words:
            self._with_cell(each, "notebook.activeCellIndex = notebook.widgets.indexOf(cell)")
            self.command("notebook:run-cell")

    def edit_cell(self, old, new):
        self._with_cell(old, f"shared.setSource(shared.source.replace(words, {json.dumps(new)}))")

    def _with_cell(self, words, script):
        self.page.evaluate(
            f"""words => {{
                const notebook = window.jupyterapp.shell.currentWidget.content;
                const cell = notebook.widgets.find(({{ model }}) =>
                    model.type === "code" && model.sharedModel.source.includes(words));
                const shared = cell.model.sharedModel;
                {script};
            }}""",
            words,
        )

    def kill_kernel(self):
        """With SIGKILL. A new one takes its place."""
        session = "window.jupyterapp.shell.currentWidget.sessionContext"
        kernel = self.page.evaluate(f"{session}.session.kernel.id")
        for process in self.server.children():
            if any(kernel in word for word in process.cmdline()):
                process.kill()
        self.page.get_by_role("dialog").get_by_role("button", name="Ok").click()
        self.wait_for_kernel()

    def save(self):
        self.page.evaluate("window.jupyterapp.shell.currentWidget.context.save()")

    def button(self, name):
        return self.page.locator(".anb").get_by_role("button", name=name, exact=True)

    def step(self, path):
        return self.page.locator(f"[data-step={json.dumps(path)}]")

    @property
    def inspector(self):
        return self.page.locator(".anb-inspector")

    def wait_until_finished(self):
        expect(self.page.locator("agentic-nb-still .anb-frame").last).to_be_visible()

    @property
    def last_output(self):
        return self.page.locator(".jp-CodeCell .jp-OutputArea-output").last

    def close(self):
        self.page.evaluate("window.jupyterapp.serviceManager.sessions.shutdownAll()")
        self.page.close()
