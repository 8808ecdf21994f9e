import { StatusIcon } from "./StatusIcon";
import type { Store } from "./store";
import type { RunView } from "./wire";

const SHOWN_INPUTS = 6;

export function Header({ store, run }: { store: Store; run: RunView }) {
  const hasRun = run.status !== "pending";
  const unshown = run.inputs.length - SHOWN_INPUTS;
  return (
    <header class="anb-header">
      <div class="anb-row">
        <b class="anb-name">{run.name}</b>
        {hasRun && (
          <span class="anb-badge" data-status={run.status}>
            <StatusIcon status={run.status} />
            {run.status}
          </span>
        )}
        <span class="anb-muted anb-grow anb-summary">{run.summary}</span>
        {hasRun && (
          <button
            type="button"
            onClick={() => store.select(store.view.selected === "" ? null : "")}
          >
            Inputs and outputs
          </button>
        )}
        {run.is_active && (
          <button type="button" onClick={() => store.cancel()}>
            Cancel
          </button>
        )}
      </div>
      {run.inputs.length > 0 && (
        <ul class="anb-inputs" aria-label="Where the inputs came from">
          {run.inputs.slice(0, SHOWN_INPUTS).map(({ name, origin, preview }) => (
            <li key={name} title={preview}>
              <code>{name}</code> {origin === "default" ? "by default" : `from the ${origin}`}
            </li>
          ))}
          {unshown > 0 && <li>and {unshown} more</li>}
        </ul>
      )}
      {run.notices.map((notice) => (
        <p key={notice} class="anb-notice">
          {notice}
        </p>
      ))}
      {store.isSilent && (
        <p class="anb-notice" data-status="waiting" role="alert">
          The kernel isn't answering, so this may be out of date. It is busy, or it has restarted.
        </p>
      )}
    </header>
  );
}
