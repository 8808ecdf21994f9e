/** The exported page. It has the answers to all that its canvas can ask, and no kernel. */
import { render } from "preact";
import { Canvas } from "./Canvas";
import { frozenStore } from "./frozen";
import type { Frozen } from "./wire";
import "./styles/base.css";
import "./styles/graph.css";
import "./styles/panels.css";
import "./styles/report.css";

async function unpacked(base64: string): Promise<Frozen> {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(text).json();
}

for (const frame of document.querySelectorAll("iframe")) {
  const fit = () => {
    frame.style.height = `${frame.contentDocument?.body?.scrollHeight}px`;
  };
  frame.addEventListener("load", fit);
  addEventListener("resize", fit);
  fit();
}

for (const canvas of document.querySelectorAll<HTMLElement>(".anb-live")) {
  render(<Canvas store={frozenStore(await unpacked(canvas.dataset.run ?? ""))} />, canvas);
}
