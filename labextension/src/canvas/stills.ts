/**
 * A finished run's output is plain HTML, so that the notebook saves something that shows anywhere.
 * While the kernel still has that run, the canvas covers the picture, in the page only.
 */
import type { Store } from "./store";

const TAG = "agentic-nb-still";

export function adoptStills(
  canvasId: string,
  store: Store,
  mount: (element: HTMLElement) => () => void,
): () => void {
  const adopted = new Map<Element, () => void>();

  function adopt(): void {
    const isOver = store.layout && store.run?.is_active === false;
    if (!isOver) return;
    for (const still of document.querySelectorAll(`${TAG}[data-canvas="${canvasId}"]`)) {
      if (adopted.has(still)) continue;
      const cover = document.createElement("div");
      still.append(cover);
      const unmount = mount(cover);
      adopted.set(still, () => {
        unmount();
        cover.remove();
      });
    }
  }

  // Each canvas loads its own copy of this module, so they hear of new stills through the page.
  if (!customElements.get(TAG)) {
    customElements.define(
      TAG,
      class extends HTMLElement {
        connectedCallback() {
          queueMicrotask(() => document.dispatchEvent(new Event(TAG)));
        }
      },
    );
  }
  document.addEventListener(TAG, adopt);
  const unsubscribe = store.subscribe(adopt);
  return () => {
    document.removeEventListener(TAG, adopt);
    unsubscribe();
    for (const release of adopted.values()) release();
  };
}
