import type { ComponentChildren } from "preact";
import type { Draft } from "./drafts";
import { cellKey, type Store } from "./store";
import { ValueView } from "./ValueView";
import type { Page } from "./wire";

const BOOLEANS = ["true", "false"];

interface Props {
  store: Store;
  page: Page;
  choices: Record<string, string[]>;
  cells: Draft["cells"];
  onUndo: () => void;
  /** Shown while no cell is corrected. */
  children: ComponentChildren;
}

/** A table whose cells can be corrected. Corrections are kept from page to page. */
export function Grid({ store, page, choices, cells, onUndo, children }: Props) {
  const table = page.label;
  const corrected = [...cells].filter(([, cell]) => cell.table === table);

  const drawCell = (row: number, column: string, shown: string) => {
    const key = cellKey({ table, row, column });
    const original = shown === "null" ? "" : shown;
    const correction = cells.get(key);
    const shared = {
      "aria-label": `${column} in row ${row}`,
      "data-corrected": correction !== undefined,
      title: correction && `Was: ${shown}`,
      value: correction?.text ?? original,
      onInput({ currentTarget }: { currentTarget: { value: string } }) {
        if (currentTarget.value === original) cells.delete(key);
        else cells.set(key, { table, row, column, text: currentTarget.value });
      },
    };
    const declared = Object.hasOwn(choices, column) ? choices[column] : undefined;
    const options = declared ?? (BOOLEANS.includes(shown) ? BOOLEANS : undefined);
    if (!options) return <textarea rows={1} spellcheck={false} {...shared} />;
    return (
      <select {...shared}>
        {[...new Set([...options, original])].map((option) => (
          <option key={option} value={option}>
            {option}
          </option>
        ))}
      </select>
    );
  };

  const undoAll = () => {
    for (const [key] of corrected) cells.delete(key);
    onUndo();
  };

  return (
    <div class="anb-field anb-grid">
      <ValueView store={store} first={page} drawCell={drawCell} />
      <div class="anb-row">
        <span class="anb-muted" role="status">
          {corrected.length
            ? `${corrected.length} ${corrected.length === 1 ? "cell" : "cells"} corrected`
            : "Change any cell to correct it."}
        </span>
        {corrected.length ? (
          <button type="button" class="anb-link" onClick={undoAll}>
            Undo all
          </button>
        ) : (
          children
        )}
      </div>
    </div>
  );
}
