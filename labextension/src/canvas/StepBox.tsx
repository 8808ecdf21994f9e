import { Component, type ComponentChildren } from "preact";
import { StatusIcon } from "./StatusIcon";
import type { Store } from "./store";
import type { Box, StepView } from "./wire";

interface Props {
  store: Store;
  box: Box;
  step: StepView | undefined;
  isFar: boolean;
  isCurrent: boolean;
  isSelected: boolean;
  isDimmed: boolean;
  children: ComponentChildren;
}

export function spoken({ name, status, kind, note, time }: StepView): string {
  return [name, status, kind, note !== status && note, time].filter(Boolean).join(", ");
}

export class StepBox extends Component<Props> {
  /** Of a thousand boxes, an update changes a few. */
  override shouldComponentUpdate(next: Props): boolean {
    return (Object.keys(next) as (keyof Props)[]).some((key) => next[key] !== this.props[key]);
  }

  render({ store, box, step, isFar, isCurrent, isSelected, isDimmed, children }: Props) {
    if (!step) return null;
    const { x: left, y: top, width, height, inner, path } = box;
    const item = step.done !== null && inner ? store.view.opened[path] : undefined;
    return (
      <div
        class="anb-box"
        style={{ left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` }}
        data-step={path}
        data-status={step.status}
        data-dimmed={isDimmed || undefined}
      >
        <button
          type="button"
          class="anb-step"
          tabIndex={isCurrent ? 0 : -1}
          aria-label={spoken(step)}
          aria-pressed={isSelected}
          title={`${step.name}\n${step.kind}\n${step.note}`}
          onClick={() => store.select(isSelected ? null : path)}
        >
          <StatusIcon status={step.status} />
          {!isFar && (
            <>
              <b>{step.name}</b>
              <span class="anb-time">{step.time}</span>
              <span class="anb-line">
                {step.pace || step.kind}
                {item !== undefined && ` · item ${item}`}
              </span>
              <span class="anb-line anb-note">{step.note}</span>
            </>
          )}
          {step.done !== null && (
            <span class="anb-progress">
              <span style={{ width: `${step.done * 100}%` }} />
              <span class="anb-lost" style={{ width: `${(step.failed ?? 0) * 100}%` }} />
            </span>
          )}
        </button>
        {step.has_child && !isFar && (
          <button
            type="button"
            class="anb-open"
            tabIndex={-1}
            aria-label={`${inner ? "Close" : "Open"} ${step.name}`}
            aria-expanded={inner !== null}
            onClick={() => store.toggleChild(path)}
          >
            {inner ? "Close" : "Open"}
          </button>
        )}
        {children}
      </div>
    );
  }
}
