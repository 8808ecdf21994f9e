const GONE = ["autorestarting", "restarting", "dead"];

type Listener = (kernel: unknown, status: string) => void;

interface Manager {
  kernel?: { statusChanged?: Record<"connect" | "disconnect", (listener: Listener) => void> };
}

/** Only Jupyter's own front ends tell. Gives a function that stops the watching. */
export function onKernelDeath(model: { widget_manager: unknown }, then: () => void): () => void {
  const signal = (model.widget_manager as Manager | undefined)?.kernel?.statusChanged;
  const listener: Listener = (_, status) => GONE.includes(status) && then();
  signal?.connect(listener);
  return () => signal?.disconnect(listener);
}
