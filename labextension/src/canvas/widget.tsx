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
    render({ el }: { el: HTMLElement }) {
      const unmount = mount(el);
      const unwatch = reportIfStranded(store);
      return () => {
        unwatch();
        unmount();
      };
    },
  };
};

/** A run's saved output replaces its widget. If that stays, the page has missed the output. */
function reportIfStranded(store: Store): () => void {
  let timer: number | undefined;
  function check(): void {
    if (store.run?.is_active === false) timer ??= setTimeout(() => store.askForOutput(), 1000);
  }
  check();
  const unsubscribe = store.subscribe(check);
  return () => {
    unsubscribe();
    clearTimeout(timer);
  };
}
