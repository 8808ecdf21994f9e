/** What the side panel lists, kept up to date by polling. */
import { Poll } from "@lumino/polling";
import { type Api, messageOf } from "./api";
import type { Approval, Entry, Summary } from "./shapes";

export interface Waiting extends Approval {
  folder: string;
}

export interface Surroundings {
  /** Those whose gates matter. The first is the one that the person is working in. */
  folders(): string[];
  isOnShow(): boolean;
  announce(opened: Waiting[], open: Waiting[]): void;
}

export const keyOf = ({ run, gate, hash }: Approval) => `${run} ${gate} ${hash}`;

export class Overview {
  waiting: Waiting[] = [];
  runs: Summary[] = [];
  workflows: Entry[] = [];
  fault = "";
  wasOnShow = false;
  onChange = () => {};

  private readonly seen = new Set<string>();
  private readonly poll = new Poll({
    factory: () => this.look(),
    frequency: { interval: 2000, backoff: true, max: 30_000 },
  });

  constructor(
    public api: Api,
    private readonly around: Surroundings,
  ) {}

  refresh(): void {
    this.poll.refresh();
  }

  private async look(): Promise<void> {
    const folders = [...new Set(this.around.folders())];
    try {
      await this.lookAtGates(folders);
      if (this.around.isOnShow()) await this.lookAtLists(this.api.in(folders[0] ?? ""));
      this.fault = "";
    } catch (error) {
      this.fault = messageOf(error);
      throw error;
    } finally {
      this.onChange();
    }
  }

  /** A fault in one folder must not hide the gates of the others. */
  private async lookAtGates(folders: string[]): Promise<void> {
    const asked = folders.map(async (folder) => {
      const approvals = await this.api.in(folder).ask<Approval[]>("GET", "approvals");
      return approvals.map((approval) => ({ ...approval, folder }));
    });
    const answers = await Promise.allSettled(asked);
    const found = answers.flatMap((each) => (each.status === "fulfilled" ? each.value : []));
    // Folders may share a store.
    this.waiting = found.filter((a, n) => found.findIndex((b) => keyOf(a) === keyOf(b)) === n);
    const opened = this.waiting.filter((each) => !this.seen.has(keyOf(each)));
    for (const each of opened) this.seen.add(keyOf(each));
    this.around.announce(opened, this.waiting);
    await asked[0];
  }

  private async lookAtLists(api: Api): Promise<void> {
    [this.runs, this.workflows] = await Promise.all([
      api.ask<Summary[]>("GET", "runs"),
      api.ask<Entry[]>("GET", "workflows"),
    ]);
    this.api = api;
    this.wasOnShow = true;
  }
}
