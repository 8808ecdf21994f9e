import type { AnyModel } from "@anywidget/types";
import { render } from "preact";
import { Canvas } from "./Canvas";
import type { Layout } from "./wire";
import "./canvas.css";

export default {
  render({ model, el }: { model: AnyModel<{ graph: Layout }>; el: HTMLElement }) {
    render(
      <Canvas
        layout={model.get("graph")}
        send={(message) => model.send(message)}
        listen={(listener) => {
          model.on("msg:custom", listener);
          return () => model.off("msg:custom", listener);
        }}
      />,
      el,
    );
    return () => render(null, el);
  },
};
