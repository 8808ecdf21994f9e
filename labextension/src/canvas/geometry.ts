import type { Box, Layout } from "./wire";

export interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}

const placed = new WeakMap<Layout, Box[]>();

/** Every box, those inside opened children too, in the outermost layout's coordinates. */
export function placedBoxes(layout: Layout): Box[] {
  const boxes =
    placed.get(layout) ??
    layout.boxes.flatMap((box) => {
      const { inner } = box;
      if (!inner) return [box];
      const top = box.y + box.height - inner.height;
      return [box, ...placedBoxes(inner).map((b) => ({ ...b, x: b.x + box.x, y: b.y + top }))];
    });
  placed.set(layout, boxes);
  return boxes;
}

export function overlaps(a: Rect, b: Rect): boolean {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

/** The closest box in a direction. Straying sideways counts for more than going far. */
export function neighbour(boxes: Box[], from: Box, [dx, dy]: Direction): Box | undefined {
  let best: Box | undefined;
  let least = Infinity;
  for (const box of boxes) {
    const ahead = (box.x - from.x) * dx + (box.y - from.y) * dy;
    const aside = Math.abs((box.x - from.x) * dy + (box.y - from.y) * dx);
    if (ahead > 0 && ahead + 2 * aside < least) [best, least] = [box, ahead + 2 * aside];
  }
  return best;
}

export type Direction = readonly [number, number];

export const DIRECTIONS: Record<string, Direction | undefined> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
