import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette, showErrorMessage } from "@jupyterlab/apputils";
import { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import { ILauncher } from "@jupyterlab/launcher";
import { IMainMenu } from "@jupyterlab/mainmenu";
import { Api, messageOf } from "./api";
import { icon } from "./icon";

const command = "agentic-nb:new-notebook";

export const starterPlugin: JupyterFrontEndPlugin<void> = {
  id: "agentic-nb:starter",
  description: "Makes a notebook with a first workflow in it.",
  autoStart: true,
  optional: [ILauncher, IMainMenu, ICommandPalette, IDefaultFileBrowser],
  activate(
    { commands, serviceManager: { contents, serverSettings } },
    launcher: ILauncher | null,
    menu: IMainMenu | null,
    palette: ICommandPalette | null,
    browser: IDefaultFileBrowser | null,
  ) {
    async function create(folder: string): Promise<unknown> {
      const content = await new Api(serverSettings).ask("GET", "editor/starter");
      const { path } = await contents.newUntitled({ path: folder, type: "notebook" });
      await contents.save(path, { type: "notebook", format: "json", content });
      return commands.execute("docmanager:open", { path });
    }

    commands.addCommand(command, {
      label: ({ isPalette }) => (isPalette ? "New Workflow Notebook" : "Workflow"),
      caption: "A notebook with a first workflow in it",
      icon,
      execute: ({ cwd }) =>
        create(`${cwd ?? browser?.model.path ?? ""}`).catch((error) =>
          showErrorMessage("The notebook can't be made", messageOf(error)),
        ),
    });
    // Among the notebooks, the launcher draws only a picture that has an address.
    const kernelIconUrl = `data:image/svg+xml,${encodeURIComponent(icon.svgstr)}`;
    launcher?.add({ command, category: "Notebook", rank: 100, kernelIconUrl });
    menu?.fileMenu.newMenu.addGroup([{ command }], 11);
    palette?.addItem({ command, args: { isPalette: true }, category: "Workflows" });
  },
};
