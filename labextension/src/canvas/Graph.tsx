import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Camera, type Sight } from "./camera";
import { focusCurrentStep } from "./focus";
import { DIRECTIONS, neighbour, overlaps, placedBoxes } from "./geometry";
import { StepBox } from "./StepBox";
import type { Store } from "./store";
import type { Matches } from "./Toolbar";
import type { Layout } from "./wire";

const ZOOM_STEP = 1.4;
const PAN_STEP = 80;
const KEYS =
  "Arrow keys move between steps, and pan with Shift. Enter inspects a step, and O opens a " +
  "child workflow. Plus and minus zoom, and 0 fits. Ctrl and the wheel zoom too.";

interface Props {
  store: Store;
  layout: Layout;
  matches: Matches;
}

export function Graph({ store, layout, matches }: Props) {
  const frame = useRef<HTMLFieldSetElement>(null);
  const panned = useRef<HTMLDivElement>(null);
  const scaled = useRef<HTMLDivElement>(null);
  const camera = useRef<Camera>(null);
  const [sight, setSight] = useState<Sight>();
  const [cursor, setCursor] = useState<string | null>(null);
  const takesFocus = useRef(false);
  const boxes = placedBoxes(layout);
  const { selected } = store.view;
  // One step is in the tab order, and the arrow keys move that place.
  const current = boxes.find((box) => box.path === cursor) ?? boxes[0];

  useLayoutEffect(() => {
    if (!frame.current || !panned.current || !scaled.current) return;
    camera.current = new Camera(frame.current, panned.current, scaled.current, setSight);
    return () => camera.current?.dispose();
  }, []);
  useLayoutEffect(() => camera.current?.show(layout), [layout]);
  useLayoutEffect(() => {
    const box = boxes.find(({ path }) => path === selected);
    if (!box) return;
    setCursor(box.path);
    camera.current?.reveal(box);
  }, [selected]);
  useLayoutEffect(() => {
    if (takesFocus.current) focusCurrentStep(frame.current);
    takesFocus.current = false;
  });

  function onKeyDown(event: KeyboardEvent): void {
    if (!current || event.ctrlKey || event.metaKey || event.altKey) return;
    const direction = DIRECTIONS[event.key];
    if (direction && event.shiftKey) {
      camera.current?.pan(-direction[0] * PAN_STEP, -direction[1] * PAN_STEP);
    } else if (direction) {
      const next = neighbour(boxes, current, direction) ?? current;
      takesFocus.current = next !== current;
      setCursor(next.path);
      camera.current?.reveal(next);
    } else if (event.key === "+" || event.key === "=") camera.current?.zoom(ZOOM_STEP);
    else if (event.key === "-") camera.current?.zoom(1 / ZOOM_STEP);
    else if (event.key === "0") camera.current?.fit();
    else if (event.key.toLowerCase() === "o") store.toggleChild(current.path);
    else if (event.key === "Escape") store.select(null);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  const drawn = boxes.filter((box) => box === current || (sight && overlaps(box, sight.area)));
  return (
    <div class="anb-graph">
      <fieldset
        ref={frame}
        class="anb-frame"
        tabIndex={-1}
        aria-label={`Steps. ${KEYS}`}
        data-zoom={sight?.zoom}
        onKeyDown={onKeyDown}
      >
        <div ref={panned} class="anb-panned">
          <div ref={scaled} class="anb-scaled">
            <Edges layout={layout} selected={selected} />
            {drawn.map((box) => (
              <StepBox
                key={box.path}
                store={store}
                box={box}
                step={store.steps.get(box.path)}
                isFar={sight?.zoom === "far"}
                isCurrent={box === current}
                isSelected={box.path === selected}
                isDimmed={matches !== null && !matches.has(box.path)}
              >
                {box.inner && <Edges layout={box.inner} selected={selected} />}
              </StepBox>
            ))}
          </div>
        </div>
      </fieldset>
      <span class="anb-switch anb-zoom" title={KEYS}>
        <button
          type="button"
          aria-label="Zoom out"
          onClick={() => camera.current?.zoom(1 / ZOOM_STEP)}
        >
          −
        </button>
        <button type="button" aria-label="Zoom in" onClick={() => camera.current?.zoom(ZOOM_STEP)}>
          +
        </button>
        <button type="button" onClick={() => camera.current?.fit()}>
          Fit
        </button>
      </span>
    </div>
  );
}

function Edges({ layout, selected }: { layout: Layout; selected: string | null }) {
  return useMemo(() => {
    const targets = new Set(layout.edges.map((edge) => edge.target));
    const arrows = layout.boxes
      .filter((box) => targets.has(box.path))
      .map((box) => `M${box.x} ${box.y + box.height / 2}l-7 -4v8z`);
    const touching = layout.edges.filter((e) => e.source === selected || e.target === selected);
    const lit = [...new Set(touching.flatMap((edge) => edge.segments))];
    return (
      <svg class="anb-edges" width={layout.width} height={layout.height} aria-hidden="true">
        {inPieces(layout.segments).map((piece) => (
          <path key={piece} d={piece} />
        ))}
        <path class="anb-lit" d={lit.map((segment) => layout.segments[segment]).join("")} />
        <path class="anb-arrows" d={arrows.join("")} />
      </svg>
    );
  }, [layout, selected]);
}

/** A browser strokes all of a path to repaint any part of it, so neighbours go in small groups. */
function inPieces(segments: string[], size = 12): string[] {
  const length = Math.ceil(segments.length / size);
  return Array.from({ length }, (_, n) => segments.slice(n * size, (n + 1) * size).join(""));
}
