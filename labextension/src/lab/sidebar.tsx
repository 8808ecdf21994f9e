import { ILabShell, ILayoutRestorer, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette, showErrorMessage, ToolbarButton } from "@jupyterlab/apputils";
import { PathExt } from "@jupyterlab/coreutils";
import { DocumentWidget, type IDocumentWidget } from "@jupyterlab/docregistry";
import { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import { IEditorTracker } from "@jupyterlab/fileeditor";
import { announcer } from "./announcing";
import { Api, messageOf, projectOf } from "./api";
import { icon } from "./icon";
import { Overview } from "./overview";
import { Panel } from "./Panel";
import { widgetOf } from "./ServedView";
import type { Entry, WorkflowData } from "./shapes";
import { Tabs } from "./tabs";

const SHOW_PANEL = "agentic-nb:show-panel";
const PREVIEW = "agentic-nb:preview";

const isYaml = ({ context }: IDocumentWidget) => /\.ya?ml$/i.test(context.path);

export const sidebarPlugin: JupyterFrontEndPlugin<void> = {
  id: "agentic-nb:sidebar",
  description: "The side panel, its notifications, and the graph of a workflow file.",
  autoStart: true,
  requires: [IEditorTracker],
  optional: [ILabShell, IDefaultFileBrowser, ICommandPalette, ILayoutRestorer],
  activate(
    { shell, commands, serviceManager, contextMenu, restored },
    editors: IEditorTracker,
    lab: ILabShell | null,
    browser: IDefaultFileBrowser | null,
    palette: ICommandPalette | null,
    restorer: ILayoutRestorer | null,
  ) {
    const api = new Api(serviceManager.serverSettings);
    const tabs = new Tabs(shell, lab ? "main" : "right");
    let lastDocument: IDocumentWidget | undefined;

    function folders(): string[] {
      const documents = [...shell.widgets("main")].filter((each) => each instanceof DocumentWidget);
      lastDocument = [shell.currentWidget, lastDocument].flatMap((w) =>
        documents.filter((d) => d === w),
      )[0];
      const folderOf = ({ context }: IDocumentWidget) => projectOf(context.localPath);
      const browsed = browser?.model.path ?? "";
      return [lastDocument ? folderOf(lastDocument) : browsed, ...documents.map(folderOf), browsed];
    }

    async function openWorkflow(here: Api, { name, origin }: Entry): Promise<void> {
      try {
        if (lab && origin.startsWith("workflows/")) {
          const path = PathExt.join(here.folder, origin);
          const editor = await commands.execute("docmanager:open", { path, factory: "Editor" });
          await editor.context.ready;
          tabs.showPreview(api, editor);
        } else {
          const path = `workflows/${encodeURIComponent(name)}`;
          tabs.showWorkflow(here, name, (await here.ask<WorkflowData>("GET", path)).text);
        }
      } catch (error) {
        showErrorMessage(`${name} can't be opened`, messageOf(error));
      }
    }

    const overview: Overview = new Overview(api, {
      folders,
      isOnShow: () => panel.isVisible,
      announce: announcer(() => commands.execute(SHOW_PANEL)),
    });
    const panel = widgetOf(
      <Panel overview={overview} openRun={tabs.showRun.bind(tabs)} openWorkflow={openWorkflow} />,
      "anb-panel",
    );
    panel.id = "agentic-nb-panel";
    Object.assign(panel.title, { icon, caption: "Workflows" });
    shell.add(panel, "left", { rank: 450 });
    restorer?.add(panel, panel.id);
    new IntersectionObserver(() => overview.refresh()).observe(panel.node);
    shell.currentChanged?.connect(() => overview.refresh());
    restored.then(() => overview.refresh());

    commands.addCommand(SHOW_PANEL, {
      label: "Show Workflows and Approvals",
      execute: () => shell.activateById(panel.id),
    });
    commands.addCommand(PREVIEW, {
      label: "Show Workflow Graph",
      icon,
      isVisible: () => !!editors.currentWidget && isYaml(editors.currentWidget),
      execute: () => editors.currentWidget && tabs.showPreview(api, editors.currentWidget),
    });
    contextMenu.addItem({ command: PREVIEW, selector: ".jp-FileEditor", rank: 10 });
    for (const command of [SHOW_PANEL, PREVIEW])
      palette?.addItem({ command, category: "Workflows" });
    editors.widgetAdded.connect((_, editor) => {
      if (!isYaml(editor)) return;
      const onClick = () => tabs.showPreview(api, editor);
      editor.toolbar.addItem(
        PREVIEW,
        new ToolbarButton({
          icon,
          label: "Show Workflow Graph",
          onClick,
          className: "anb-preview-button",
        }),
      );
    });
  },
};
