import { Widget } from "@lumino/widgets";
import { type ComponentChild, render } from "preact";
import { Canvas } from "../canvas/Canvas";
import { useUpdates } from "../canvas/store";
import type { Served } from "./served";

export function ServedView({ served }: { served: Served }) {
  useUpdates(served.store);
  return (
    <>
      {served.store.layout && <Canvas store={served.store} />}
      <Fault text={served.fault} />
    </>
  );
}

export function Fault({ text }: { text: string }) {
  return text ? (
    <pre class="anb-fault" role="alert">
      {text}
    </pre>
  ) : null;
}

export function widgetOf(content: ComponentChild, className: string): Widget {
  const widget = new Widget();
  widget.addClass(className);
  render(content, widget.node);
  widget.disposed.connect(() => render(null, widget.node));
  return widget;
}
