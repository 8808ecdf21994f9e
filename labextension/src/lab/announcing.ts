import { Notification } from "@jupyterlab/apputils";
import { keyOf, type Surroundings, type Waiting } from "./overview";

const MOST_CHARACTERS = 140; // Jupyter cuts off the rest.

/** One notification for the gates that opened together. It goes when they have been answered. */
export function announcer(review: () => void): Surroundings["announce"] {
  const shown = new Map<string, Waiting[]>();
  return (opened, open) => {
    const keys = new Set(open.map(keyOf));
    for (const [id, gates] of shown) {
      if (gates.some((gate) => keys.has(keyOf(gate)))) continue;
      Notification.dismiss(id);
      shown.delete(id);
    }
    const [first, ...others] = opened;
    if (!first) return;
    const one = `${first.workflow} asks: ${first.question}`;
    const message = others.length ? `${opened.length} approvals are waiting.` : one;
    const options = { autoClose: 8000, actions: [{ label: "Review", callback: review }] };
    shown.set(Notification.warning(message.slice(0, MOST_CHARACTERS), options), opened);
  };
}
