import { Time } from "@jupyterlab/coreutils";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { GateCard } from "../canvas/GateCard";
import { StatusIcon } from "../canvas/StatusIcon";
import { useUpdates } from "../canvas/store";
import type { Api } from "./api";
import { keyOf, type Overview, type Waiting } from "./overview";
import { Fault } from "./ServedView";
import { Served } from "./served";
import type { Entry } from "./shapes";

/** For each of these the server holds a run in memory. The others open with a click. */
const RUNS_WITH_CARDS = 5;

interface Props {
  overview: Overview;
  openRun(api: Api, run: string, workflow: string): void;
  openWorkflow(api: Api, workflow: Entry): void;
}

export function Panel({ overview, openRun, openWorkflow }: Props) {
  const [, setCount] = useState(0);
  useLayoutEffect(() => {
    overview.onChange = () => setCount((count) => count + 1);
  }, [overview]);
  const { api, waiting, runs, workflows } = overview;
  const waitingRuns = [...new Map(waiting.map((each) => [each.run, each])).values()];
  return (
    <div class="anb">
      <Fault text={overview.fault} />
      <section aria-label="Waiting for you">
        <h2>Waiting for you</h2>
        {waiting.length === 0 && <p class="anb-muted">Nothing.</p>}
        {waitingRuns.map(({ run, workflow, folder, question }, position) => (
          <div key={run}>
            <button
              type="button"
              class="anb-entry"
              onClick={() => openRun(api.in(folder), run, workflow)}
            >
              <b class="anb-grow">{workflow}</b>
              <code class="anb-muted">{run.slice(0, 6)}</code>
            </button>
            {position < RUNS_WITH_CARDS && overview.wasOnShow ? (
              <Cards
                api={api.in(folder)}
                run={run}
                gates={waiting.filter((each) => each.run === run)}
              />
            ) : (
              <p class="anb-muted">{question}</p>
            )}
          </div>
        ))}
      </section>
      <section aria-label="Recent runs">
        <h2>
          Recent runs in <span>/{api.folder}</span>
        </h2>
        {runs.length === 0 && <p class="anb-muted">None yet.</p>}
        {runs.map(({ id, workflow, status, started }) => (
          <button
            key={id}
            type="button"
            class="anb-entry"
            title={`${id}: ${status}`}
            onClick={() => openRun(api, id, workflow)}
          >
            <StatusIcon status={status} />
            <span class="anb-grow">{workflow}</span>
            <span class="anb-unseen">{status}</span>
            <span class="anb-time">{Time.formatHuman(new Date(started * 1000), "narrow")}</span>
          </button>
        ))}
      </section>
      <section aria-label="Workflows">
        <h2>Workflows</h2>
        {workflows.map((each) => (
          <button
            key={each.name}
            type="button"
            class="anb-entry"
            title={each.description}
            onClick={() => openWorkflow(api, each)}
          >
            <span class="anb-grow">{each.name}</span>
            {each.origin === "shipped" && <span class="anb-time">shipped</span>}
          </button>
        ))}
      </section>
    </div>
  );
}

function Cards({ api, run, gates }: { api: Api; run: string; gates: Waiting[] }) {
  const [served] = useState(() => new Served(api, { run }));
  const { store } = served;
  useUpdates(store);
  useEffect(() => void served.refresh(), [gates.map(keyOf).join()]);
  useEffect(() => () => store.dispose(), [store]);
  return (
    <>
      {[...store.gates.values()].map((gate) => (
        <GateCard key={gate.id} store={store} gate={gate} />
      ))}
      <Fault text={served.fault} />
    </>
  );
}
