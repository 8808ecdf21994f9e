import { useState } from "preact/hooks";
import { StatusIcon } from "./StatusIcon";
import type { Store } from "./store";
import { ValueView } from "./ValueView";
import type { GateField, GateView } from "./wire";

export function GateCard({ store, gate }: { store: Store; gate: GateView }) {
  const [comment, setComment] = useState("");
  const [edits, setEdits] = useState<Record<string, string>>({});
  const isAnswered = store.answered.has(gate.id);
  const refusal = store.refusals.get(gate.id);
  const answer = (approved: boolean) =>
    isAnswered || store.decide(gate.id, approved, comment, edits);
  return (
    <section class="anb-gate" data-status="waiting" aria-label={`Approval: ${gate.path}`}>
      <div class="anb-row">
        <StatusIcon status="waiting" />
        <b class="anb-question anb-grow">{gate.question}</b>
        <code class="anb-muted">{gate.path}</code>
      </div>
      {gate.fields.map((field) => (
        <Field
          key={field.page.place.value}
          store={store}
          field={field}
          isEditable={gate.editable}
          onEdit={(text) => setEdits({ ...edits, [field.page.label]: text })}
        />
      ))}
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
          value={comment}
          onInput={(event) => setComment(event.currentTarget.value)}
        />
        <button type="button" aria-disabled={isAnswered} onClick={() => answer(false)}>
          Reject
        </button>
        <button
          type="button"
          class="anb-primary"
          aria-disabled={isAnswered}
          onClick={() => answer(true)}
        >
          Approve
        </button>
      </div>
    </section>
  );
}

interface FieldProps {
  store: Store;
  field: GateField;
  isEditable: boolean;
  onEdit: (text: string) => void;
}

function Field({ store, field: { page, draft }, isEditable, onEdit }: FieldProps) {
  const [isEditing, setEditing] = useState(page.kind === "text");
  if (draft !== null && isEditing) {
    const lines = draft
      .split("\n")
      .reduce((sum, line) => sum + Math.ceil((line.length + 1) / 100), 0);
    return (
      <label class="anb-value">
        <span class="anb-muted">{page.label} (editable)</span>
        <textarea
          rows={Math.min(16, lines + 1)}
          spellcheck={false}
          defaultValue={draft}
          onInput={(event) => onEdit(event.currentTarget.value)}
        />
      </label>
    );
  }
  return (
    <div class="anb-field">
      <ValueView store={store} first={page} />
      {draft !== null && (
        <button type="button" class="anb-link" onClick={() => setEditing(true)}>
          {`Edit ${page.label} as JSON`}
        </button>
      )}
      {draft === null && isEditable && (
        <p class="anb-muted">
          Only text and JSON values, with no secret in them, can be edited here.
        </p>
      )}
    </div>
  );
}
