/**
 * A saved run's output. Its still picture comes first, and a canvas takes that one's place: the
 * kernel's while it has the run, since it has values that the record leaves out, else the server's.
 */
import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { htmlRendererFactory, type IRenderMime, IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { Debouncer } from "@lumino/polling";
import { Panel, type Widget } from "@lumino/widgets";
import { Api } from "./api";
import { ServedView, widgetOf } from "./ServedView";
import { Served } from "./served";

const RECORD_TYPE = "application/vnd.agentic-nb.run+json";

export const recordPlugin: JupyterFrontEndPlugin<void> = {
  id: "agentic-nb:record",
  description: "Draws the run record of a saved notebook, with no kernel.",
  autoStart: true,
  requires: [IRenderMimeRegistry],
  activate(app, registry: IRenderMimeRegistry) {
    const api = new Api(app.serviceManager.serverSettings);
    const createRenderer = (options: IRenderMime.IRendererOptions) => new Output(api, options);
    // Safe: the canvas writes a record's values as text only, and the picture is sanitized.
    registry.addFactory({ safe: true, mimeTypes: [RECORD_TYPE], createRenderer }, 10);
  },
};

class Output extends Panel implements IRenderMime.IRenderer {
  private readonly still: IRenderMime.IRenderer;
  private readonly choosing = new Debouncer(() => this.choose(), 200);
  private readonly changes = new MutationObserver(() => this.choosing.invoke());
  private readonly sightings = new IntersectionObserver((seen) => {
    this.wasSeen ||= seen.some((each) => each.isIntersecting);
    this.choosing.invoke();
  });
  private wasSeen = false;
  private serve?: () => Served;
  private canvas?: Widget;

  constructor(
    private readonly api: Api,
    private readonly options: IRenderMime.IRendererOptions,
  ) {
    super();
    this.addClass("anb-record");
    this.still = htmlRendererFactory.createRenderer({ ...options, mimeType: "text/html" });
    this.addWidget(this.still);
    this.changes.observe(this.still.node, { childList: true, subtree: true });
    this.sightings.observe(this.node);
  }

  async renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    const record = model.data[RECORD_TYPE] as Record<string, unknown>;
    const beside = (await this.options.resolver?.resolveUrl("file")) ?? "";
    this.serve = () => new Served(this.api.beside(decodeURIComponent(beside)), { record });
    this.canvas?.dispose();
    this.choosing.invoke();
    if (model.data["text/html"]) await this.still.renderModel(model);
  }

  private choose(): void {
    if (this.still.node.querySelector(".anb")) {
      this.canvas?.dispose();
    } else if (this.serve && this.wasSeen && (this.canvas?.isDisposed ?? true)) {
      this.canvas = widgetOf(<ServedView served={this.serve()} />, "anb-served");
      this.insertWidget(0, this.canvas);
    }
  }

  override dispose(): void {
    this.changes.disconnect();
    this.sightings.disconnect();
    this.serve = undefined;
    super.dispose();
  }
}
