import { Notification } from "@jupyterlab/apputils";
import { Store } from "../canvas/store";
import type { Decide, Protocol, Update } from "../canvas/wire";
import { type Api, messageOf, Refused } from "./api";
import type { Answered, Opening } from "./shapes";

/** A canvas whose requests go to the Jupyter server, and so need no kernel. */
export class Served {
  readonly store = new Store((request) => this.send(request));
  /** Why the last request failed. */
  fault = "";

  private readonly path = `editor/canvases/${Math.random().toString(36).slice(2)}`;
  private queue = Promise.resolve();

  constructor(
    private readonly api: Api,
    private subject: Opening,
  ) {
    this.show(subject);
  }

  /** If the server refuses it, the last one that it took stays on show. */
  show(subject: Opening): Promise<void> {
    return this.inTurn(async () => {
      await this.open(subject);
      this.subject = subject;
    });
  }

  refresh(): Promise<void> {
    return this.inTurn(() => this.ask(null));
  }

  private send(request: Protocol["request"]): void {
    // Looking at the last good graph does not mend the text that was refused after it.
    const clearsFault = !this.subject.draft;
    this.inTurn(async () => {
      if (request.type === "decide") await this.decide(request);
      if (request.type === "cancel") await this.api.ask("POST", `runs/${this.subject.run}/cancel`);
      await this.ask(request);
    }, clearsFault);
  }

  private async decide(request: Decide): Promise<void> {
    try {
      const { goes_on } = await this.post<Answered>("/decisions", request);
      const advice = `To go on, run %workflow resume ${this.subject.run}`;
      if (!goes_on) Notification.info(`Your answer is kept. ${advice}`, { autoClose: false });
    } catch (error) {
      this.store.refuse({ gate: request.gate, message: messageOf(error) });
    }
  }

  private async open(subject: Opening): Promise<void> {
    await this.api.ask("PUT", this.path, subject);
    const request = { type: "look", ...this.store.view, needs_everything: true };
    this.store.receive(await this.api.ask<Update>("POST", this.path, { request }));
  }

  private async ask(request: Protocol["request"] | null): Promise<void> {
    this.store.receive(await this.post<Update>("", { request }));
  }

  /** The server keeps only so many canvases, and none over a restart. */
  private async post<T>(suffix: string, body: object): Promise<T> {
    try {
      return await this.api.ask<T>("POST", this.path + suffix, body);
    } catch (error) {
      if (!(error instanceof Refused && error.status === 410)) throw error;
      await this.open(this.subject);
      return this.api.ask<T>("POST", this.path + suffix, body);
    }
  }

  private inTurn(work: () => Promise<void>, clearsFault = true): Promise<void> {
    const settle = (fault: string) => {
      if (fault === this.fault || !(fault || clearsFault)) return;
      this.fault = fault;
      this.store.notify();
    };
    this.queue = this.queue.then(work).then(
      () => settle(""),
      (error) => settle(messageOf(error)),
    );
    return this.queue;
  }
}
