// Generated from agentic_nb.views.wire:Protocol by `make frontend`. Don't edit.

export type Status =
  "pending" | "running" | "waiting" | "succeeded" | "failed" | "rejected" | "skipped" | "cancelled" | "interrupted";

/**
 * The root of the generated types.
 */
export interface Protocol {
  update: Update;
  request: Look | Fetch | Export | Cancel | Stranded | Decide;
  frozen: Frozen;
}
/**
 * The kernel's one message. What is None has not changed.
 */
export interface Update {
  number: number;
  is_complete: boolean;
  run: RunView;
  steps: StepView[];
  layout: Layout | null;
  gate_ids: string[];
  new_gates: GateView[];
  detail: Detail | null;
  critical_path: string[] | null;
  pages: Page[];
  refusals: Refusal[];
  files: File[];
}
export interface RunView {
  id: string;
  name: string;
  status: Status;
  is_active: boolean;
  seconds: number;
  summary: string;
  notices: string[];
  inputs: InputView[];
}
export interface InputView {
  name: string;
  origin: string;
  preview: string;
}
export interface StepView {
  path: string;
  name: string;
  status: Status;
  kind: string;
  note: string;
  time: string;
  pace: string;
  done: number | null;
  failed: number | null;
  start: number | null;
  end: number | null;
  has_child: boolean;
  starts_open: boolean;
}
export interface Layout {
  width: number;
  height: number;
  boxes: Box[];
  segments: string[];
  edges: Edge[];
}
export interface Box {
  path: string;
  x: number;
  y: number;
  width: number;
  height: number;
  inner: Layout | null;
}
export interface Edge {
  source: string;
  target: string;
  segments: number[];
}
export interface GateView {
  id: string;
  key: string;
  path: string;
  question: string;
  editable: boolean;
  deadline: number | null;
  replaces: string | null;
  tool: string;
  fields: GateField[];
  earlier: CellEdit[];
}
export interface GateField {
  page: Page;
  draft: string | null;
  grid: {
    [k: string]: string[];
  } | null;
}
export interface Page {
  place: Place;
  label: string;
  kind: "text" | "table" | "image";
  total: number;
  size: number;
  text: string;
  columns: string[];
  rows: Cell[][];
  positions: number[];
}
/**
 * Part of a value. `inside` leads to a cell of it, a cell of that cell, and so on.
 */
export interface Place {
  value: string;
  inside: CellAddress[];
  offset: number;
  words: string;
}
export interface CellAddress {
  row: number;
  column: number;
}
export interface Cell {
  text: string;
  is_cut: boolean;
}
export interface CellEdit {
  table: string;
  row: number;
  column: string;
  text: string;
}
export interface Detail {
  path: string;
  item: number | null;
  items: number;
  description: string;
  sections: Section[];
}
export interface Section {
  title: string;
  pages: Page[];
  lists_items: boolean;
}
export interface Refusal {
  gate: string;
  message: string;
}
export interface File {
  request: string;
  name: string;
  text: string;
}
/**
 * What the person is looking at.
 */
export interface Look {
  type: "look";
  selected: string | null;
  item: number | null;
  opened: {
    [k: string]: number;
  };
  timeline: boolean;
  needs_everything: boolean;
}
export interface Fetch {
  type: "fetch";
  place: Place;
}
export interface Export {
  type: "export";
  request: string;
  format: "svg" | "mermaid";
}
export interface Cancel {
  type: "cancel";
}
/**
 * The run has ended, but the page never got its saved output.
 */
export interface Stranded {
  type: "stranded";
}
export interface Decide {
  type: "decide";
  gate: string;
  approved: boolean;
  comment: string;
  edits: {
    [k: string]: string;
  };
  cells: CellEdit[];
  for_the_rest: boolean;
}
/**
 * A finished run, for a canvas that has no kernel to ask.
 */
export interface Frozen {
  first: Update;
  scenes: Scene[];
  details: Detail[];
  pages: Page[];
}
/**
 * The graph with some child workflows opened.
 */
export interface Scene {
  opened: {
    [k: string]: number;
  };
  layout: Layout;
  steps: StepView[];
}
