import { useState } from "preact/hooks";
import { GateCard } from "./GateCard";
import { Graph } from "./Graph";
import { Header } from "./Header";
import { Inspector } from "./Inspector";
import { type Store, useUpdates } from "./store";
import { Timeline } from "./Timeline";
import { matchesOf, Toolbar } from "./Toolbar";

// Otherwise the notebook typesets whatever lies between two dollar signs.
const NOT_MATH = "tex2jax_ignore mathjax_ignore";

export function Canvas({ store }: { store: Store }) {
  useUpdates(store);
  const [query, setQuery] = useState("");
  const { run, layout, view } = store;
  if (!run || !layout) return <div class="anb anb-starting">Starting…</div>;
  const matches = matchesOf(store, layout, query);
  const gates = [...store.gates.values()];
  return (
    <section
      class={`anb ${NOT_MATH}`}
      aria-label={`Workflow ${run.name}`}
      onFocusIn={suppressShortcuts}
      onKeyDown={passOnSaving}
    >
      <Header store={store} run={run} />
      <Toolbar store={store} query={query} setQuery={setQuery} matches={matches} />
      {view.timeline ? (
        <Timeline store={store} run={run} layout={layout} matches={matches} />
      ) : (
        <Graph store={store} layout={layout} matches={matches} />
      )}
      {view.selected !== null && <Inspector store={store} path={view.selected} />}
      {gates.map((gate) => (
        <GateCard key={gate.id} store={store} gate={gate} />
      ))}
      <output class="anb-unseen">
        {`${run.name}: ${run.status}. ${gates.map((gate) => gate.question).join(" ")}`}
      </output>
    </section>
  );
}

/** Or `d d` would delete the cell. Jupyter looks for this on the focused element itself. */
function suppressShortcuts({ target }: FocusEvent): void {
  if (target instanceof HTMLElement) target.dataset.lmSuppressShortcuts = "true";
}

/** Saving is what keeps a run's record, so Jupyter hears that shortcut from outside the canvas. */
function passOnSaving(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  const isTaken =
    event.currentTarget.parentElement?.dispatchEvent(new KeyboardEvent("keydown", event)) === false;
  if (isTaken) event.preventDefault();
}
