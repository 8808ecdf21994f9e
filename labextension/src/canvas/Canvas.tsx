import { useEffect, useState } from "preact/hooks";
import { GateCard } from "./GateCard";
import { Graph } from "./Graph";
import type { Layout, Protocol, StepView, Update } from "./wire";

interface Props {
  layout: Layout;
  send: (message: Protocol["from_canvas"]) => void;
  listen: (listener: (message: Protocol["to_canvas"]) => void) => () => void;
}

export function Canvas({ layout, send, listen }: Props) {
  const [run, setRun] = useState<Update>();
  const [steps, setSteps] = useState(new Map<string, StepView>());
  const [refusals, setRefusals] = useState(new Map<string, string>());

  useEffect(() => {
    const stop = listen((message) => {
      if (message.type === "refusal") {
        setRefusals((old) => new Map(old).set(message.gate, message.message));
        return;
      }
      setRun(message);
      setSteps((old) => new Map([...old, ...message.steps.map((s) => [s.name, s] as const)]));
    });
    send({ type: "sync" });
    return stop;
  }, [listen, send]);

  if (!run) return <div class="anb">Starting…</div>;
  return (
    <div class="anb" data-lm-suppress-shortcuts="true">
      <header>
        <b>{run.name}</b>
        <b data-status={run.status}>{run.status}</b>
        <span>{run.summary}</span>
        <button type="button" onClick={() => send({ type: "cancel" })}>
          Cancel
        </button>
      </header>
      {run.notice && <mark>{run.notice}</mark>}
      <Graph layout={layout} steps={steps} />
      {run.gates.map((gate) => (
        <GateCard key={gate.id} gate={gate} refusal={refusals.get(gate.id)} decide={send} />
      ))}
    </div>
  );
}
