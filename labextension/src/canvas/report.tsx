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

const frozen = await unpacked(document.getElementById("run")?.textContent ?? "");
const canvas = document.getElementById("canvas");
if (canvas) render(<Canvas store={frozenStore(frozen)} />, canvas);
