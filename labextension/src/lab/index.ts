import base from "../canvas/styles/base.css";
import graph from "../canvas/styles/graph.css";
import panels from "../canvas/styles/panels.css";
import { cellsPlugin } from "./cells";
import lab from "./lab.css";
import { recordPlugin } from "./record";
import { sidebarPlugin } from "./sidebar";
import { starterPlugin } from "./starter";
import { strandedPlugin } from "./stranded";

document.head.appendChild(document.createElement("style")).append(base, graph, panels, lab);

export default [cellsPlugin, recordPlugin, sidebarPlugin, starterPlugin, strandedPlugin];
