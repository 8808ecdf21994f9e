"""A real Jupyter server and a real Chromium. The benchmarks use these too."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import time

from playwright.sync_api import expect, sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
}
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
    def __init__(self, folder):
        self.root = folder / "root"
        self.root.mkdir()
        self.token = secrets.token_hex()
        self.settings = folder / "config" / "lab" / "user-settings"
        for plugin, values in QUIET.items():
            self.set(plugin, values)
        ours = ("AGENTIC_", "OPENAI_", "ANTHROPIC_")
        environment = {k: v for k, v in os.environ.items() if not k.startswith(ours)} | {
            "JUPYTER_CONFIG_DIR": str(folder / "config"),
            "JUPYTER_DATA_DIR": str(folder / "data"),
            "JUPYTER_RUNTIME_DIR": str(folder / "runtime"),
            "JUPYTER_TOKEN": self.token,
        }
        command = [
            *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--port=0"),
            *("--ip=127.0.0.1", "--LabApp.expose_app_in_browser=True"),
            "--LabApp.extension_manager=readonly",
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

    def close(self):
        self._process.terminate()
        self._process.wait()


class Tab:
    """One notebook, open in JupyterLab."""

    def __init__(self, browser, server, name, width=1400, height=1100):
        self.server = server
        self.page = browser.new_page(viewport={"width": width, "height": height})
        self.page.set_default_timeout(60_000)
        workspace = secrets.token_hex(4)
        self.page.goto(f"{server.url}lab/workspaces/{workspace}/tree/{name}?token={server.token}")
        self.wait_for_kernel()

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

    def save(self):
        self.page.evaluate("window.jupyterapp.shell.currentWidget.context.save()")

    def button(self, name):
        return self.page.locator(".anb").get_by_role("button", name=name, exact=True)

    @property
    def last_output(self):
        return self.page.locator(".jp-CodeCell .jp-OutputArea-output").last

    def close(self):
        self.page.evaluate("window.jupyterapp.serviceManager.sessions.shutdownAll()")
        self.page.close()
