/** Canvases beside the document: of a stored run, of a workflow, or of a file as it is typed. */
import type { JupyterFrontEnd } from "@jupyterlab/application";
import { MainAreaWidget } from "@jupyterlab/apputils";
import { PathExt } from "@jupyterlab/coreutils";
import type { IDocumentWidget } from "@jupyterlab/docregistry";
import { Debouncer, Poll } from "@lumino/polling";
import type { Widget } from "@lumino/widgets";
import { type Api, projectOf } from "./api";
import { icon } from "./icon";
import { ServedView, widgetOf } from "./ServedView";
import { Served } from "./served";

export class Tabs {
  private readonly open = new Map<string, Widget>();

  /** Notebook 7's main area holds only the document. */
  constructor(
    private readonly shell: JupyterFrontEnd.IShell,
    private readonly area: "main" | "right",
  ) {}

  showRun(api: Api, run: string, workflow: string): void {
    this.show(`run ${run}`, `${workflow} ${run.slice(0, 6)}`, (tab) => {
      const served = new Served(api, { run });
      const poll = new Poll({
        factory: async () => {
          if (tab().isVisible) await served.refresh();
        },
        frequency: { interval: 1000 },
        standby: "never", // The canvas takes silence for a fault.
      });
      return [served, () => poll.dispose()];
    });
  }

  showWorkflow(api: Api, name: string, text: string): void {
    const draft = { file: `workflows/${name}.yaml`, text };
    this.show(`workflow ${api.folder}/${name}`, name, () => [new Served(api, { draft }), () => {}]);
  }

  showPreview(api: Api, editor: IDocumentWidget): void {
    const { context } = editor;
    const folder = projectOf(context.localPath);
    const file = PathExt.relative(folder, context.localPath);
    const tab = this.show(`preview ${editor.id}`, `Graph of ${PathExt.basename(file)}`, () => {
      const subject = () => ({ draft: { file, text: context.model.toString() } });
      const served = new Served(api.in(folder), subject());
      const redrawing = new Debouncer(() => served.show(subject()), 300);
      const redraw = () => redrawing.invoke();
      context.model.contentChanged.connect(redraw);
      return [served, () => context.model.contentChanged.disconnect(redraw)];
    });
    editor.disposed.connect(() => tab.dispose());
  }

  private show(key: string, label: string, make: (tab: () => Widget) => [Served, () => void]) {
    const tab = this.open.get(key) ?? this.add(key, label, make);
    this.shell.activateById(tab.id);
    return tab;
  }

  private add(key: string, label: string, make: (tab: () => Widget) => [Served, () => void]) {
    const [served, stop] = make(() => tab);
    const content = widgetOf(<ServedView served={served} />, "anb-tab");
    const tab: Widget = new MainAreaWidget({ content });
    Object.assign(tab.title, { label, caption: label, icon });
    const [beside] = this.open.values();
    this.shell.add(tab, this.area, beside ? { ref: beside.id } : { mode: "split-right" });
    this.open.set(key, tab);
    tab.disposed.connect(() => {
      this.open.delete(key);
      stop();
      served.store.dispose();
    });
    return tab;
  }
}
