import { useState } from "preact/hooks";
import { type Draft, storeDraft } from "./drafts";
import { returnFocusToSteps } from "./focus";
import { Grid } from "./Grid";
import { StatusIcon } from "./StatusIcon";
import type { Store } from "./store";
import { ValueView } from "./ValueView";
import type { GateField, GateView } from "./wire";

const NAMED_ROWS = 20;

export function GateCard({ store, gate }: { store: Store; gate: GateView }) {
  const typed = store.draftOf(gate);
  const keep = () => storeDraft(gate.key, typed);
  const refusal = store.refusals.get(gate.id);
  const hasFixedFields =
    gate.editable && gate.fields.some(({ draft, grid }) => draft === null && !grid);

  const answering = (approved: boolean, forTheRest = false) => ({
    "aria-disabled": !store.canDecide(gate),
    onClick({ currentTarget }: { currentTarget: HTMLElement }) {
      if (!store.canDecide(gate)) return;
      store.decide(gate, approved, forTheRest);
      returnFocusToSteps(currentTarget);
    },
  });

  return (
    <section
      class="anb-gate"
      onInput={keep}
      data-status="waiting"
      aria-label={`Approval: ${gate.path}`}
    >
      <div class="anb-row">
        <StatusIcon status="waiting" />
        <b class="anb-question anb-grow">{gate.question}</b>
        {gate.deadline && (
          <span class="anb-muted">
            {`Rejected if unanswered at ${new Date(gate.deadline * 1000).toLocaleString()}`}
          </span>
        )}
        <code class="anb-muted">{gate.path}</code>
      </div>
      {gate.replaces && (
        <p role="alert" class="anb-notice">
          The content changed while you were deciding, so nothing was approved. Look at it again.
        </p>
      )}
      {gate.earlier.length > 0 && (
        <p class="anb-muted">
          {`Corrections from an earlier run of ${store.run?.name} are filled in: ${rowsOf(gate)}.`}
        </p>
      )}
      {gate.fields.map((field) => (
        <Field key={field.page.place.value} store={store} field={field} typed={typed} keep={keep} />
      ))}
      {hasFixedFields && (
        <p class="anb-muted">
          Only tables, text and JSON values, with no secret in them, can be edited here.
        </p>
      )}
      {refusal && (
        <p role="alert" class="anb-notice" data-status="failed">
          {refusal}
        </p>
      )}
      <div class="anb-row">
        <input
          class="anb-grow"
          aria-label="Comment"
          placeholder="Comment (optional)"
          value={typed.comment}
          onInput={(event) => {
            typed.comment = event.currentTarget.value;
          }}
        />
        <button type="button" {...answering(false)}>
          Reject
        </button>
        {gate.tool && (
          <button
            type="button"
            title={`Every later call of ${gate.tool} in this step`}
            {...answering(true, true)}
          >
            Allow for the rest of this step
          </button>
        )}
        <button type="button" class="anb-primary" {...answering(true)}>
          Approve
        </button>
      </div>
    </section>
  );
}

function rowsOf({ earlier }: GateView): string {
  const rows = [...new Set(earlier.map(({ row }) => row))].sort((a, b) => a - b);
  const named = rows.slice(0, NAMED_ROWS).map((row) => `#${row}`);
  const others = rows.length - named.length;
  return named.join(", ") + (others ? ` and ${others} more` : "");
}

interface FieldProps {
  store: Store;
  field: GateField;
  typed: Draft;
  keep: () => void;
}

function Field({ store, field: { page, draft, grid }, typed, keep }: FieldProps) {
  const edited = typed.edits.get(page.label)?.to;
  const [askedToEdit, setAskedToEdit] = useState(false);
  if (draft !== null && (page.kind === "text" || askedToEdit || edited !== undefined)) {
    const lines = draft
      .split("\n")
      .reduce((sum, line) => sum + Math.ceil((line.length + 1) / 100), 0);
    return (
      <label class="anb-value">
        <span class="anb-muted">{page.label} (editable)</span>
        <textarea
          rows={Math.min(16, lines + 1)}
          spellcheck={false}
          value={edited ?? draft}
          onInput={(event) =>
            typed.edits.set(page.label, { from: draft, to: event.currentTarget.value })
          }
        />
      </label>
    );
  }
  const editAsJson = draft !== null && (
    <button type="button" class="anb-link" onClick={() => setAskedToEdit(true)}>
      {`Edit ${page.label} as JSON`}
    </button>
  );
  if (grid) {
    return (
      <Grid store={store} page={page} choices={grid} cells={typed.cells} onUndo={keep}>
        {editAsJson}
      </Grid>
    );
  }
  return (
    <div class="anb-field">
      <ValueView store={store} first={page} />
      {editAsJson}
    </div>
  );
}
