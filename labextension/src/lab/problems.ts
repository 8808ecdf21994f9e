/** Underlines what the server's loader finds wrong with a notebook's workflows. Nothing is run. */
import { type Diagnostic, linter } from "@codemirror/lint";
import { type Extension, StateEffect, type Text } from "@codemirror/state";
import { type EditorView, tooltips, ViewPlugin } from "@codemirror/view";
import type { INotebookTracker, NotebookPanel } from "@jupyterlab/notebook";
import { Throttler } from "@lumino/polling";
import type { Api } from "./api";
import type { Problem } from "./shapes";

type Found = Record<number, Problem[]>;

const otherCellChanged = StateEffect.define<null>();
const CULPRIT = /^(\$\{[^}]*\}?|"[^"]*"?|'[^']*'?|[^\s,\]}]*[^\s,\]}:])/;

export class Problems {
  private readonly views = new Set<EditorView>();
  /** A notebook's workflow cells share one request. */
  private last?: { key: string; found: Promise<Found> };

  constructor(
    private readonly api: Api,
    private readonly notebooks: INotebookTracker,
  ) {
    const recheck = new Throttler(
      () => {
        for (const view of this.views) view.dispatch({ effects: otherCellChanged.of(null) });
      },
      { limit: 1000, edge: "trailing" },
    );
    notebooks.widgetAdded.connect((_, { model }) =>
      model?.contentChanged.connect(() => recheck.invoke()),
    );
  }

  underlinedIn(cell: object): Extension {
    const listed = ViewPlugin.define((view) => {
      this.views.add(view);
      return { destroy: () => this.views.delete(view) };
    });
    const checked = linter(({ state }) => this.check(cell, state.doc), {
      delay: 500,
      needsRefresh: ({ transactions }) =>
        transactions.some(({ effects }) => effects.some((each) => each.is(otherCellChanged))),
    });
    // A cell would cut off a tooltip inside it.
    return [listed, checked, tooltips({ parent: document.body })];
  }

  private async check(cell: object, text: Text): Promise<Diagnostic[]> {
    const notebook = this.notebooks.find((each) => codeCells(each).some((own) => own === cell));
    if (!notebook) return [];
    const cells = codeCells(notebook);
    const found = await this.ask(
      notebook.context.localPath,
      cells.map(({ sharedModel }) => sharedModel.getSource()),
    );
    const position = (cells as object[]).indexOf(cell);
    return (found[position] ?? []).map((problem) => underline(problem, text));
  }

  private ask(path: string, cells: string[]): Promise<Found> {
    const key = JSON.stringify([path, cells]);
    if (this.last?.key !== key) {
      const asked = this.api.beside(path).ask<Found>("POST", "editor/problems", { cells });
      this.last = { key, found: asked.catch(() => ({})) }; // The side panel says what is amiss.
    }
    return this.last.found;
  }
}

const codeCells = ({ model }: NotebookPanel) =>
  [...(model?.cells ?? [])].filter(({ type }) => type === "code");

/** A problem in another file, such as a child workflow, goes on the first line. */
function underline(problem: Problem, text: Text): Diagnostic {
  const { line, column, source, excerpt = "", remedy = "" } = problem;
  const { from, to, text: words } = text.line(line && line <= text.lines ? line : 1);
  const message = `${problem.message}\n${remedy}`.trim();
  if (!column || words.trim() !== excerpt.trim()) {
    const place = line ? `${source}, line ${line}: ` : "";
    return { severity: "error", message: place + message, from: 0, to: text.line(1).to };
  }
  const start = [...words].slice(0, column - 1).join("").length; // Python counts code points.
  const length = CULPRIT.exec(words.slice(start))?.[0].length;
  const range = length ? { from: from + start, to: from + start + length } : { from, to };
  return { severity: "error", message, ...range };
}
