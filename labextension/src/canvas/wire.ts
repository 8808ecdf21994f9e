// Generated from agentic_nb/views/wire.py by `make frontend`. Don't edit.

export type Status = "pending" | "running" | "waiting" | "succeeded" | "failed" | "rejected" | "skipped" | "cancelled";

/**
 * The root of the generated types.
 */
export interface Protocol {
  layout: Layout;
  to_canvas: Update | Refusal;
  from_canvas: Sync | Cancel | Decide;
}
export interface Layout {
  width: number;
  height: number;
  box_width: number;
  box_height: number;
  boxes: Box[];
  segments: string[];
  edges: Edge[];
}
export interface Box {
  name: string;
  x: number;
  y: number;
}
export interface Edge {
  source: string;
  target: string;
  segments: number[];
}
export interface Update {
  type: "update";
  name: string;
  status: Status;
  summary: string;
  notice: string;
  steps: StepView[];
  gates: GateView[];
}
export interface StepView {
  name: string;
  status: Status;
  kind: string;
  note: string;
  time: string;
  progress: number | null;
}
export interface GateView {
  id: string;
  path: string;
  question: string;
  fields: GateField[];
}
export interface GateField {
  name: string;
  text: string;
  editable: boolean;
}
export interface Refusal {
  type: "refusal";
  gate: string;
  message: string;
}
export interface Sync {
  type: "sync";
}
export interface Cancel {
  type: "cancel";
}
export interface Decide {
  type: "decide";
  gate: string;
  approved: boolean;
  comment: string;
  edits: {
    [k: string]: string;
  };
}
