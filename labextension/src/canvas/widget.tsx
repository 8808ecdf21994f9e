import type { AnyModel } from "@anywidget/types";
import { render } from "preact";
import { Canvas } from "./Canvas";
import { onKernelDeath } from "./kernel";
import { adoptStills } from "./stills";
import { Store } from "./store";
import "./styles/base.css";
import "./styles/graph.css";
import "./styles/panels.css";

export default () => {
  let store: Store;

  function mount(element: HTMLElement): () => void {
    render(<Canvas store={store} />, element);
    return () => render(null, element);
  }

  return {
    initialize({ model }: { model: AnyModel<{ canvas_id: string }> }) {
      store = new Store((request) => model.send(request));
      model.on("msg:custom", (update) => store.receive(update));
      store.resync();
      const release = adoptStills(model.get("canvas_id"), store, mount);
      const unwatch = onKernelDeath(model, () => store.interrupt());
      return () => {
        unwatch();
        release();
        store.dispose();
      };
    },
    render: ({ el }: { el: HTMLElement }) => mount(el),
  };
};
