import { useState } from "preact/hooks";
import type { Decide, GateView } from "./wire";

interface Props {
  gate: GateView;
  refusal: string | undefined;
  decide: (message: Decide) => void;
}

export function GateCard({ gate, refusal, decide }: Props) {
  const [comment, setComment] = useState("");
  const [edits, setEdits] = useState<Record<string, string>>({});
  const answer = (approved: boolean) =>
    decide({ type: "decide", gate: gate.id, approved, comment, edits });
  return (
    <section class="anb-gate" aria-label={`Approval: ${gate.path}`}>
      <b>{gate.question}</b>
      {gate.fields.map(({ name, text, editable }) => (
        <label key={name}>
          {name}
          <textarea
            readOnly={!editable}
            rows={Math.min(12, text.split("\n").length + 1)}
            value={edits[name] ?? text}
            onInput={(event) => setEdits({ ...edits, [name]: event.currentTarget.value })}
          />
        </label>
      ))}
      {refusal && <div role="alert">{refusal}</div>}
      <footer>
        <input
          aria-label="Comment"
          placeholder="Comment (optional)"
          value={comment}
          onInput={(event) => setComment(event.currentTarget.value)}
        />
        <button type="button" onClick={() => answer(false)}>
          Reject
        </button>
        <button type="button" class="anb-primary" onClick={() => answer(true)}>
          Approve
        </button>
      </footer>
    </section>
  );
}
