import { placedBoxes } from "./geometry";
import type { Store } from "./store";
import type { Layout } from "./wire";

export type Matches = Set<string> | null;

/** The steps whose name, kind, status or note holds the query, or null when there is no query. */
export function matchesOf(store: Store, layout: Layout, query: string): Matches {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return null;
  const found = placedBoxes(layout).filter(({ path }) => {
    const step = store.steps.get(path);
    return (
      step && `${path}\n${step.kind}\n${step.status}\n${step.note}`.toLowerCase().includes(wanted)
    );
  });
  return new Set(found.map((box) => box.path));
}

interface Props {
  store: Store;
  query: string;
  setQuery: (query: string) => void;
  matches: Matches;
}

export function Toolbar({ store, query, setQuery, matches }: Props) {
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Enter" || !matches?.size) return;
    const paths = [...matches];
    const current = paths.indexOf(store.view.selected ?? "");
    const next = event.shiftKey ? Math.max(current, 0) - 1 : current + 1;
    store.select(paths.at(next % paths.length) ?? null);
  }

  return (
    <div class="anb-row anb-toolbar">
      <span class="anb-switch">
        {[false, true].map((timeline) => (
          <button
            key={timeline}
            type="button"
            aria-pressed={store.view.timeline === timeline}
            onClick={() => store.look({ timeline })}
          >
            {timeline ? "Timeline" : "Graph"}
          </button>
        ))}
      </span>
      <input
        type="search"
        aria-label="Find a step"
        placeholder="Find a step"
        value={query}
        onInput={(event) => setQuery(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <output class="anb-muted anb-grow">{matches && `${matches.size} found`}</output>
      <span>
        <button type="button" class="anb-quiet" onClick={() => store.export("svg")}>
          Export SVG
        </button>
        <button type="button" class="anb-quiet" onClick={() => store.export("mermaid")}>
          Export Mermaid
        </button>
      </span>
    </div>
  );
}
