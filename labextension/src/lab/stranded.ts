/**
 * A page that was reloaded no longer knows which output a kernel's update is for. Without this, a
 * run that ends after a reload would leave its notebook with a dead widget, and with no record.
 */
import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import type { ICodeCellModel } from "@jupyterlab/cells";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import { KernelMessage } from "@jupyterlab/services";

const WIDGET_TYPE = "application/vnd.jupyter.widget-view+json";
const PREFIX = "agentic-nb-"; // A canvas's display id is this and its widget's id.

export const strandedPlugin: JupyterFrontEndPlugin<void> = {
  id: "agentic-nb:stranded",
  description: "Saves the record of a run that ends after the page was reloaded.",
  autoStart: true,
  requires: [INotebookTracker],
  activate(_, notebooks: INotebookTracker) {
    notebooks.forEach(follow);
    notebooks.widgetAdded.connect((_, panel) => follow(panel));
  },
};

function follow(panel: NotebookPanel): void {
  panel.sessionContext.iopubMessage.connect((_, message) => {
    if (!KernelMessage.isUpdateDisplayDataMsg(message)) return;
    const { data, metadata, transient } = message.content;
    if (!transient?.display_id?.startsWith(PREFIX)) return;
    for (const cell of panel.model?.cells ?? []) {
      const { outputs } = cell as Partial<ICodeCellModel>;
      for (let index = 0; outputs && index < outputs.length; index++) {
        const widget = outputs.get(index).data[WIDGET_TYPE] as { model_id?: string } | undefined;
        if (PREFIX + widget?.model_id !== transient.display_id) continue;
        outputs.set(index, { output_type: "display_data", data, metadata });
      }
    }
  }, panel);
}
