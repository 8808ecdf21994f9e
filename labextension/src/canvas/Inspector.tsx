import { returnFocusToSteps } from "./focus";
import { StatusIcon } from "./StatusIcon";
import type { Store } from "./store";
import { ValueView } from "./ValueView";
import type { Detail } from "./wire";

export function Inspector({ store, path }: { store: Store; path: string }) {
  const step = store.steps.get(path);
  const detail = store.detail?.path === path ? store.detail : undefined;
  const shown =
    detail?.sections.find(({ title }) => title === store.section) ?? detail?.sections[0];

  function close(event: MouseEvent & { currentTarget: HTMLElement }): void {
    returnFocusToSteps(event.currentTarget);
    store.select(null);
  }

  return (
    <aside class="anb-inspector" aria-label={`Inspector: ${path || "the run"}`}>
      <div class="anb-row">
        {step && <StatusIcon status={step.status} />}
        <b class="anb-name">{path || "The run"}</b>
        <span class="anb-muted anb-grow">
          {step && [step.kind, step.note, step.time].filter(Boolean).join(" · ")}
        </span>
        {detail && detail.items > 0 && <ItemPicker store={store} detail={detail} />}
        <button type="button" class="anb-quiet" aria-label="Close the inspector" onClick={close}>
          ✕
        </button>
      </div>
      {detail?.description && <p class="anb-muted">{detail.description}</p>}
      <div class="anb-tabs">
        {detail?.sections.map(({ title }) => (
          <button
            key={title}
            type="button"
            aria-pressed={title === shown?.title}
            onClick={() => store.showSection(title)}
          >
            {title}
          </button>
        ))}
      </div>
      {shown?.pages.map((page) => (
        <ValueView
          key={page.place.value}
          store={store}
          first={page}
          onPickRow={shown.lists_items ? (item) => store.pickItem(item) : undefined}
        />
      ))}
      {!shown && <p class="anb-muted">{detail ? "Nothing to show yet." : "Asking the kernel…"}</p>}
    </aside>
  );
}

function ItemPicker({ store, detail }: { store: Store; detail: Detail }) {
  const last = detail.items - 1;
  return (
    <span class="anb-row">
      <label class="anb-muted">
        Item{" "}
        <input
          type="number"
          min={0}
          max={last}
          placeholder="all"
          value={store.view.item ?? ""}
          onInput={({ currentTarget: { valueAsNumber: item } }) =>
            store.pickItem(Number.isInteger(item) ? Math.max(0, Math.min(item, last)) : null)
          }
        />
      </label>
      {detail.item !== null && (
        <button type="button" onClick={() => store.pickItem(null)}>
          All items
        </button>
      )}
    </span>
  );
}
