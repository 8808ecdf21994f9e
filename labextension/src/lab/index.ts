import { cellsPlugin } from "./cells";
import { recordPlugin } from "./record";
import { sidebarPlugin } from "./sidebar";
import { starterPlugin } from "./starter";
import "../canvas/styles/base.css";
import "../canvas/styles/graph.css";
import "../canvas/styles/panels.css";
import "./lab.css";

export default [cellsPlugin, recordPlugin, sidebarPlugin, starterPlugin];
