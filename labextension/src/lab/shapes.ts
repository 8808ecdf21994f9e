// Generated from agentic_nb.server.routes.editor:Shapes by `make frontend`. Don't edit.

export type Status =
  "pending" | "running" | "waiting" | "succeeded" | "failed" | "rejected" | "skipped" | "cancelled" | "interrupted";

/**
 * The root of the extension's generated types.
 */
export interface Shapes {
  opening: Opening;
  answers: Answered | Approval | Entry | ErrorBody | Summary | WorkflowData;
}
/**
 * One of these.
 */
export interface Opening {
  run?: string | null;
  record?: {
    [k: string]: unknown;
  } | null;
  draft?: Draft | null;
}
export interface Draft {
  file: string;
  text: string;
}
export interface Answered {
  decision: Decision;
  goes_on: boolean;
}
export interface Decision {
  approved: boolean;
  by: string;
  comment?: string;
  at?: string;
  edited?: string[];
  for_the_rest?: boolean;
  content_hash?: string;
}
export interface Approval {
  run: string;
  workflow: string;
  gate: string;
  question: string;
  hash: string;
}
export interface Entry {
  name: string;
  origin: string;
  description: string;
}
export interface ErrorBody {
  message: string;
  problems: Problem[];
}
/**
 * One thing wrong with a definition, an input or a setting. Positions count from 1.
 */
export interface Problem {
  message: string;
  remedy?: string;
  source?: string;
  line?: number | null;
  column?: number | null;
  excerpt?: string;
}
/**
 * A run, as a list shows it.
 */
export interface Summary {
  id: string;
  workflow: string;
  status: Status;
  started: number;
  ended?: number | null;
  calls?: number;
  cost?: number | null;
  sample?: number | null;
}
export interface WorkflowData {
  name: string;
  origin: string;
  text: string;
  problems: Problem[];
  description: string;
  inputs: {
    [k: string]: InputData;
  };
  outputs: string[];
}
export interface InputData {
  type: string;
  required: boolean;
  default: unknown;
  enum: unknown[] | null;
  secret: boolean;
}
