import type { Rect } from "./geometry";

const PADDING = 8;
const CONTROLS_HEIGHT = 22; // A fitted graph stays clear of the zoom buttons.
const MAX_HEIGHT = 560;
const MIN_HEIGHT = 130;
const MAX_SCALE = 2;
const READABLE_SCALE = 0.62;
const NAMES_SCALE = 0.28;
const DRAG_THRESHOLD = 4;

export type Zoom = "near" | "middle" | "far";

/** What has to be in the page: how much detail, and which part of the graph. */
export interface Sight {
  zoom: Zoom;
  area: Rect;
}

/**
 * Pans and zooms by setting transforms itself, so that a frame of panning renders nothing.
 * `onSight` is called only when boxes beyond those already drawn could come into view.
 */
export class Camera {
  private x = 0;
  private y = 0;
  private scale = 1;
  private content = { width: 1, height: 1 };
  private size = { width: 0, height: 0 };
  private followsFit = true;
  private sight?: Sight;
  private readonly observer = new ResizeObserver(() => this.resize());

  constructor(
    private readonly frame: HTMLElement,
    private readonly panned: HTMLElement,
    private readonly scaled: HTMLElement,
    private readonly onSight: (sight: Sight) => void,
  ) {
    this.observer.observe(frame);
    frame.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    frame.addEventListener("pointerdown", (event) => this.onPointerDown(event));
  }

  dispose(): void {
    this.observer.disconnect();
  }

  show(content: { width: number; height: number }): void {
    this.content = content;
    this.scaled.style.width = `${content.width}px`;
    this.scaled.style.height = `${content.height}px`;
    this.resize();
  }

  fit(): void {
    this.followsFit = true;
    this.scale = this.fittingScale(this.size.height);
    this.x = (this.size.width - this.content.width * this.scale) / 2;
    this.y = (this.size.height - CONTROLS_HEIGHT - this.content.height * this.scale) / 2;
    this.apply();
  }

  pan(dx: number, dy: number): void {
    this.followsFit = false;
    // Some of the graph always stays in view.
    const { width, height } = this.size;
    this.x = clamp(this.x + dx, 60 - this.content.width * this.scale, width - 60);
    this.y = clamp(this.y + dy, 40 - this.content.height * this.scale, height - 40);
    this.apply();
  }

  zoom(factor: number, x = this.size.width / 2, y = this.size.height / 2): void {
    const scale = clamp(this.scale * factor, this.fittingScale(this.size.height) / 2, MAX_SCALE);
    const growth = scale / this.scale - 1;
    this.scale = scale;
    this.pan((this.x - x) * growth, (this.y - y) * growth);
  }

  /** Brings a box into view, at a size where it has a name. */
  reveal(box: Rect): void {
    if (!this.size.width) return;
    const mustZoom = this.scale < NAMES_SCALE;
    if (mustZoom) this.scale = 0.8;
    const left = this.x + box.x * this.scale;
    const top = this.y + box.y * this.scale;
    const width = Math.min(box.width * this.scale, this.size.width);
    const height = Math.min(box.height * this.scale, this.size.height);
    const spareX = this.size.width - width;
    const spareY = this.size.height - height;
    if (mustZoom || left < 0 || top < 0 || left > spareX || top > spareY) {
      this.pan(spareX / 2 - left, spareY / 2 - top);
    }
  }

  private fittingScale(height: number): number {
    const across = (this.size.width - 2 * PADDING) / this.content.width;
    return Math.min(1, across, (height - CONTROLS_HEIGHT - 2 * PADDING) / this.content.height);
  }

  private resize(): void {
    this.size.width = this.frame.clientWidth;
    if (!this.size.width) return; // Not in the page yet.
    const needed = this.content.height * this.fittingScale(MAX_HEIGHT) + 2 * PADDING;
    this.size.height = Math.max(MIN_HEIGHT, Math.ceil(needed) + CONTROLS_HEIGHT);
    this.frame.style.height = `${this.size.height}px`;
    if (this.followsFit) this.fit();
    else this.pan(0, 0);
  }

  private apply(): void {
    this.panned.style.transform = `translate(${Math.round(this.x)}px, ${Math.round(this.y)}px)`;
    this.scaled.style.transform = `scale(${this.scale})`;
    const zoom =
      this.scale >= READABLE_SCALE ? "near" : this.scale >= NAMES_SCALE ? "middle" : "far";
    const [x, y] = [-this.x / this.scale, -this.y / this.scale];
    const [width, height] = [this.size.width / this.scale, this.size.height / this.scale];
    const area = this.sight?.zoom === zoom ? this.sight.area : undefined;
    const isDrawn =
      area &&
      x >= area.x &&
      y >= area.y &&
      x + width <= area.x + area.width &&
      y + height <= area.y + area.height;
    if (isDrawn) return;
    const around = { x: x - width / 2, y: y - height / 4, width: 2 * width, height: 1.5 * height };
    this.sight = { zoom, area: around };
    this.onSight(this.sight);
  }

  private onWheel(event: WheelEvent): void {
    if (!event.ctrlKey && !event.metaKey) return; // The plain wheel belongs to the page.
    event.preventDefault();
    const { left, top } = this.frame.getBoundingClientRect();
    const factor = Math.exp(-clamp(event.deltaY, -40, 40) / 150);
    this.zoom(factor, event.clientX - left, event.clientY - top);
  }

  private onPointerDown(down: PointerEvent): void {
    if (down.button !== 0) return;
    let last = down;
    const drag = new AbortController();
    const options = { signal: drag.signal };
    const onMove = (event: PointerEvent) => {
      const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
      if (last === down && Math.hypot(dx, dy) < DRAG_THRESHOLD) return;
      // Captured only now, so that a press without a drag still clicks what is under it.
      if (last === down) this.frame.setPointerCapture(event.pointerId);
      last = event;
      this.pan(dx, dy);
    };
    addEventListener("pointermove", onMove, options);
    addEventListener("pointerup", () => drag.abort(), options);
    addEventListener("pointercancel", () => drag.abort(), options);
  }
}

function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}
