import { useLayoutEffect, useState } from "preact/hooks";
import { CHANGED, type Draft, forgetDraft, storedDraft } from "./drafts";
import type {
  CellEdit,
  Detail,
  Export,
  File,
  GateView,
  Layout,
  Look,
  Page,
  Place,
  Protocol,
  Refusal,
  RunView,
  StepView,
  Update,
} from "./wire";

type Request = Protocol["request"];
export type View = Omit<Look, "type" | "needs_everything">;

/** While a run is active the kernel sends an update every second, so silence means a lost one. */
const SILENCE_MS = 4000;
/** Longer than a double click, whose second half could land on a card that has just moved up. */
const SETTLING_MS = 700;

export const cellKey = ({ table, row, column }: Omit<CellEdit, "text">) =>
  JSON.stringify([table, row, column]);

/** What the kernel has told us and what the person has chosen. It outlives any one rendering. */
export class Store {
  run?: RunView;
  layout?: Layout;
  detail?: Detail;
  section?: string;
  isSilent = false;
  gatesAreSettled = false;
  criticalPath = new Set<string>();
  view: View = { selected: null, item: null, opened: {}, timeline: false };
  readonly steps = new Map<string, StepView>();
  readonly gates = new Map<string, GateView>();
  readonly refusals = new Map<string, string>();
  /** Gates whose answer is on its way. */
  readonly answered = new Set<string>();
  /** For each value that the person has paged through, the page that they reached. */
  readonly pages = new Map<string, Page>();

  private lastUpdate = 0;
  private watchdog?: number;
  private refetching?: number;
  private settling?: number;
  private readonly plans = new Set<string>();
  private readonly exports = new Set<string>();
  private readonly listeners = new Set<() => void>();

  private readonly drafts = new Map<string, Draft>();
  private readonly onDraft = () => this.gates.size && this.notify();

  constructor(private readonly send: (request: Request) => void) {}

  receive(update: Update): void {
    if (!update.is_complete && update.number !== this.lastUpdate + 1) this.resync();
    this.lastUpdate = update.number;
    this.run = update.run;
    this.layout = update.layout ?? this.layout;
    for (const step of update.steps) this.steps.set(step.path, step);
    if (update.critical_path) this.criticalPath = new Set(update.critical_path);
    if (update.detail?.path === this.view.selected) this.takeDetail(update.detail);
    for (const page of update.pages) this.pages.set(page.place.value, page);
    for (const file of update.files) if (this.exports.delete(file.request)) download(file);
    this.takeGates(update);
    this.openNewPlans(update.steps);
    clearTimeout(this.watchdog);
    if (update.run.is_active) this.watchdog = setTimeout(() => this.onSilence(), SILENCE_MS);
    this.isSilent = false;
    this.notify();
  }

  /** The kernel has died, and so can't say so itself. */
  interrupt(): void {
    if (!this.run?.is_active) return;
    const remedy = `run the cells that define its functions, then %workflow resume ${this.run.id}`;
    const notices = [...this.run.notices, `The kernel stopped. To go on, ${remedy} --as run`];
    const summary = this.run.summary.replace(/ (running|waiting)\b/g, " interrupted");
    this.run = { ...this.run, status: "interrupted", is_active: false, summary, notices };
    for (const [path, step] of this.steps) {
      const wasActive = step.status === "running" || step.status === "waiting";
      if (wasActive) this.steps.set(path, { ...step, status: "interrupted", pace: "" });
    }
    this.gates.clear();
    clearTimeout(this.watchdog);
    this.isSilent = false;
    this.notify();
  }

  private onSilence(): void {
    this.watchdog = setTimeout(() => {
      this.isSilent = true;
      this.notify();
    }, SILENCE_MS);
    this.resync();
  }

  /** Only once each, so that what the person closes stays closed. */
  private openNewPlans(steps: StepView[]): void {
    const paths = steps.filter((s) => s.starts_open && !this.plans.has(s.path)).map((s) => s.path);
    for (const path of paths) this.plans.add(path);
    const added = Object.fromEntries(paths.map((path) => [path, 0]));
    if (paths.length) this.look({ opened: { ...this.view.opened, ...added } });
  }

  private takeDetail(detail: Detail): void {
    this.detail = detail;
    // A detail holds first pages only. Later pages of a value that is still growing are asked for.
    for (const { place } of detail.sections.flatMap((section) => section.pages)) {
      const reached = this.pages.get(place.value)?.place;
      if (reached?.offset || reached?.inside.length) this.refetchSoon(reached.value);
      else this.pages.delete(place.value);
    }
  }

  private refetchSoon(value: string): void {
    this.refetching ??= setTimeout(() => {
      this.refetching = undefined;
      const page = this.pages.get(value);
      if (page) this.fetch(page.place);
    }, 1000);
  }

  private takeGates(update: Update): void {
    const open = new Set(update.gate_ids);
    const added = update.new_gates.filter((gate) => !this.gates.has(gate.id));
    if (added.length || [...this.gates.keys()].some((id) => !open.has(id))) this.letGatesSettle();
    for (const gate of added) this.gates.set(gate.id, gate);
    for (const id of this.gates.keys()) if (!open.has(id)) this.gates.delete(id);
    if (update.is_complete) this.answered.clear();
    for (const refusal of update.refusals) this.refuse(refusal);
  }

  refuse({ gate, message }: Refusal): void {
    this.refusals.set(gate, message);
    this.answered.delete(gate);
  }

  private letGatesSettle(): void {
    this.gatesAreSettled = false;
    clearTimeout(this.settling);
    this.settling = setTimeout(() => {
      this.gatesAreSettled = true;
      this.notify();
    }, SETTLING_MS);
  }

  /** A gate that asks again keeps the comment, and the edits of fields that didn't change. */
  draftOf({ id, key, replaces, fields, earlier: corrected }: GateView): Draft {
    let draft = storedDraft(key) ?? this.drafts.get(id);
    if (!draft) {
      const earlier = this.drafts.get(replaces ?? "");
      const stillApply = [...(earlier?.edits ?? [])].filter(([name, { from }]) =>
        fields.some((field) => field.page.label === name && field.draft === from),
      );
      const cells = new Map(corrected.map((cell) => [cellKey(cell), cell]));
      draft = { comment: earlier?.comment ?? "", edits: new Map(stillApply), cells };
    }
    this.drafts.set(id, draft);
    return draft;
  }

  resync(): void {
    this.send({ type: "look", ...this.view, needs_everything: true });
  }

  look(change: Partial<View>): void {
    this.view = { ...this.view, ...change };
    this.send({ type: "look", ...this.view, needs_everything: false });
    this.notify();
  }

  select(path: string | null): void {
    this.look({ selected: path, item: null });
  }

  /** An opened `for_each` of child workflows shows the child of the item that was picked. */
  pickItem(item: number | null): void {
    const { selected, opened } = this.view;
    const follows = selected !== null && item !== null && Object.hasOwn(opened, selected);
    this.look({ item, opened: follows ? { ...opened, [selected]: item } : opened });
  }

  showSection(title: string): void {
    this.section = title;
    this.notify();
  }

  toggleChild(path: string): void {
    const { selected, item, opened } = this.view;
    const others = Object.entries(opened).filter(([other]) => other !== path);
    const added: [string, number] = [path, selected === path ? (item ?? 0) : 0];
    const isOpen = Object.hasOwn(opened, path);
    this.look({ opened: Object.fromEntries(isOpen ? others : [...others, added]) });
  }

  fetch(place: Place): void {
    this.send({ type: "fetch", place });
  }

  export(format: Export["format"]): void {
    const request = `${Math.random()}`; // Other tabs get the reply too, and must not download it.
    this.exports.add(request);
    this.send({ type: "export", request, format });
  }

  askForOutput(): void {
    this.send({ type: "stranded" });
  }

  cancel(): void {
    this.send({ type: "cancel" });
  }

  canDecide(gate: GateView): boolean {
    return this.gatesAreSettled && !this.answered.has(gate.id);
  }

  decide(gate: GateView, approved: boolean, forTheRest: boolean): void {
    const { comment, edits, cells } = this.draftOf(gate);
    const texts = Object.fromEntries([...edits].map(([name, { to }]) => [name, to]));
    this.send({
      type: "decide",
      gate: gate.id,
      approved,
      comment,
      edits: texts,
      cells: [...cells.values()],
      for_the_rest: forTheRest,
    });
    forgetDraft(gate.key);
    this.answered.add(gate.id);
    this.refusals.delete(gate.id);
    this.notify();
  }

  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    addEventListener(CHANGED, this.onDraft);
    return () => {
      this.listeners.delete(listener);
      if (!this.listeners.size) removeEventListener(CHANGED, this.onDraft);
    };
  }

  dispose(): void {
    clearTimeout(this.watchdog);
    clearTimeout(this.refetching);
    clearTimeout(this.settling);
  }

  notify(): void {
    for (const listener of this.listeners) listener();
  }
}

export function useUpdates(store: Store): void {
  const [, setCount] = useState(0);
  useLayoutEffect(() => store.subscribe(() => setCount((count) => count + 1)), [store]);
}

function download({ name, text }: File): void {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
