/**
 * What has been typed into a gate's card. It is kept in the browser tab's own storage, so that it
 * outlasts a reload and a dead kernel, and so that every card of one gate shows the same.
 */
import type { CellEdit } from "./wire";

export const CHANGED = "agentic-nb-draft";

/** Each edit remembers the text that it started from. */
export interface Draft {
  comment: string;
  edits: Map<string, { from: string; to: string }>;
  cells: Map<string, CellEdit>;
}

export function storedDraft(key: string): Draft | undefined {
  const text = withStorage((storage) => storage.getItem(`${CHANGED} ${key}`));
  if (!text) return undefined;
  const [comment, edits, cells] = JSON.parse(text);
  return { comment, edits: new Map(edits), cells: new Map(cells) };
}

export function storeDraft(key: string, { comment, edits, cells }: Draft): void {
  forgetDraft(key); // An older one must not stand in for one that is too large.
  const text = JSON.stringify([comment, [...edits], [...cells]]);
  withStorage((storage) => storage.setItem(`${CHANGED} ${key}`, text));
  dispatchEvent(new Event(CHANGED));
}

export function forgetDraft(key: string): void {
  withStorage((storage) => storage.removeItem(`${CHANGED} ${key}`));
}

/** A sandboxed frame has none, and it can be full. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}
