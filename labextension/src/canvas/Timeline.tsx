import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { focusCurrentStep } from "./focus";
import { placedBoxes } from "./geometry";
import { StatusIcon } from "./StatusIcon";
import { spoken } from "./StepBox";
import type { Store } from "./store";
import type { Matches } from "./Toolbar";
import type { Layout, RunView } from "./wire";

const ROW_HEIGHT = 26;
const VISIBLE_ROWS = 16;

interface Props {
  store: Store;
  run: RunView;
  layout: Layout;
  matches: Matches;
}

export function Timeline({ store, run, layout, matches }: Props) {
  const list = useRef<HTMLFieldSetElement>(null);
  const [scrolled, setScrolled] = useState(0);
  const [cursor, setCursor] = useState(0);
  const takesFocus = useRef(false);
  const steps = placedBoxes(layout)
    .flatMap(({ path }) => (matches && !matches.has(path) ? [] : (store.steps.get(path) ?? [])))
    .sort((a, b) => (a.start ?? Number.MAX_VALUE) - (b.start ?? Number.MAX_VALUE));
  const current = Math.min(cursor, steps.length - 1);
  const share = (seconds: number) => `${(100 * seconds) / (run.seconds || 1)}%`;

  useLayoutEffect(() => {
    if (takesFocus.current) focusCurrentStep(list.current);
    takesFocus.current = false;
  });

  function onKeyDown(event: KeyboardEvent): void {
    const last = steps.length - 1;
    const next = { ArrowUp: current - 1, ArrowDown: current + 1, Home: 0, End: last }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    event.stopPropagation();
    takesFocus.current = true;
    setCursor(Math.max(0, Math.min(next, last)));
  }

  return (
    <div class="anb-timeline">
      <div class="anb-lane anb-muted" aria-hidden="true">
        <span>◆ on the critical path</span>
        <span class="anb-axis">
          {ticks(run.seconds).map((tick) => (
            <span key={tick} style={{ left: share(tick) }}>
              {run.seconds < 1
                ? `${+(tick * 1000).toPrecision(3)} ms`
                : `${+tick.toPrecision(3)} s`}
            </span>
          ))}
        </span>
      </div>
      <fieldset
        ref={list}
        aria-label="Steps by their start. The up and down keys move between them."
        style={{ height: `${Math.min(steps.length, VISIBLE_ROWS) * ROW_HEIGHT}px` }}
        onScroll={(event) => setScrolled(Math.floor(event.currentTarget.scrollTop / ROW_HEIGHT))}
        onKeyDown={onKeyDown}
      >
        <div style={{ height: `${steps.length * ROW_HEIGHT}px` }} />
        {steps.map((step, row) => {
          if (row !== current && Math.abs(row - scrolled) > 2 * VISIBLE_ROWS) return null;
          const isCritical = store.criticalPath.has(step.path);
          const length = (step.end ?? run.seconds) - (step.start ?? 0);
          return (
            <button
              key={step.path}
              type="button"
              class="anb-lane"
              style={{ top: `${row * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` }}
              tabIndex={row === current ? 0 : -1}
              data-step={step.path}
              data-status={step.status}
              data-critical={isCritical || undefined}
              aria-label={spoken(step) + (isCritical ? ", on the critical path" : "")}
              aria-pressed={step.path === store.view.selected}
              onClick={() => {
                setCursor(row);
                store.select(step.path);
              }}
            >
              <span class="anb-label">
                <StatusIcon status={step.status} />
                <span>{step.path}</span>
                {isCritical && "◆"}
              </span>
              <span class="anb-track">
                {step.start !== null && (
                  <i style={{ left: share(step.start), width: share(length) }} />
                )}
              </span>
              <span class="anb-time">{step.time || step.status}</span>
            </button>
          );
        })}
      </fieldset>
    </div>
  );
}

/** A few round moments between 0 and `seconds`. */
function ticks(seconds: number): number[] {
  if (!seconds) return [];
  const unit = 10 ** Math.floor(Math.log10(seconds / 4));
  const gap = unit * ([1, 2, 5].find((factor) => seconds / (unit * factor) <= 5) ?? 10);
  return Array.from({ length: Math.floor(seconds / gap) + 1 }, (_, count) => count * gap);
}
