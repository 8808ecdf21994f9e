import { Store } from "./store";
import type { Detail, Frozen, Look, Page, Place, Protocol, Scene, Update } from "./wire";

const LEFT_OUT = "This is left out of the page, for its size. The JSON export has all results.";

const placeKey = ({ value, inside, offset }: Place) =>
  JSON.stringify([value, inside.map(({ row, column }) => [row, column]), offset]);
const detailKey = (path: string, item: number | null) => JSON.stringify([path, item]);

/** A store whose requests are answered from what was prepared, as a kernel would answer them. */
export function frozenStore({ first, scenes, details, pages }: Frozen): Store {
  const firstPages = details.flatMap((detail) => detail.sections.flatMap(({ pages }) => pages));
  const pageAt = new Map([...firstPages, ...pages].map((page) => [placeKey(page.place), page]));
  const detailOf = new Map(details.map((each) => [detailKey(each.path, each.item), each]));
  const steps = scenes.flatMap((scene) => scene.steps);
  let number = 0;

  function answer(request: Protocol["request"]): Partial<Update> {
    switch (request.type) {
      case "look": {
        const scene = sceneFor(scenes, request);
        store.view = { ...store.view, opened: scene?.opened ?? {} };
        return { layout: scene?.layout ?? first.layout, detail: detail(request) };
      }
      case "fetch":
        return { pages: [pageAt.get(placeKey(request.place)) ?? leftOut(request.place)] };
      case "export": {
        const files = first.files.filter((file) => file.request === request.format);
        return { files: files.map((file) => ({ ...file, request: request.request })) };
      }
      default:
        return {};
    }
  }

  function detail({ selected, item }: Look): Detail | null {
    if (selected === null) return null;
    const whole = detailOf.get(detailKey(selected, null));
    const page = { ...leftOut({ value: "", inside: [], offset: 0, words: "" }), total: 1 };
    const sections = [{ title: "Left out", pages: [page], lists_items: false }];
    const missing = { path: selected, description: "", items: whole?.items ?? 0, item, sections };
    return detailOf.get(detailKey(selected, item)) ?? missing;
  }

  const send = (change: Partial<Update>) =>
    store.receive({ ...quiet, ...change, number: ++number });
  const run = { ...first.run, is_active: false };
  const quiet = { ...first, run, steps: [], layout: null, files: [], gate_ids: [], new_gates: [] };
  const store = new Store((request) => queueMicrotask(() => send(answer(request))));
  send({ steps, layout: first.layout });
  return store;
}

/** Children were laid out one chain at a time, so the one that was opened last closes the others. */
function sceneFor(scenes: Scene[], { opened }: Look): Scene | undefined {
  const order = Object.keys(opened);
  const recency = (scene: Scene) =>
    Math.max(-1, ...Object.keys(scene.opened).map((p) => order.indexOf(p)));
  return scenes
    .filter((scene) => Object.entries(scene.opened).every(([path, item]) => opened[path] === item))
    .sort((a, b) => recency(b) - recency(a))[0];
}

/** It reads as a page of one row among others, so that the way back stays open. */
function leftOut(place: Place): Page {
  const size = Math.max(place.offset, 1);
  const text = LEFT_OUT;
  return {
    place,
    label: "",
    kind: "text",
    total: place.offset + 1,
    size,
    text,
    columns: [],
    rows: [],
    positions: [],
  };
}
