import type { Status } from "./wire";

/** Each status has a shape of its own, so that none is told by colour alone. */
const MARKS: Record<Status, string> = {
  pending: "",
  running: "M6.5 5.3v5.4L11 8z",
  waiting: "M6.2 5.2v5.6M9.8 5.2v5.6",
  succeeded: "M4.8 8.3l2.2 2.2 4.2-4.6",
  failed: "M5.5 5.5l5 5m0-5l-5 5",
  rejected: "M4.6 8h6.8",
  skipped: "M4.8 5.5L7.3 8l-2.5 2.5M8.6 5.5L11.1 8l-2.5 2.5",
  cancelled: "M6 6h4v4h-4z",
  interrupted: "M8 4.6v4M8 11v.4",
};

export function StatusIcon({ status }: { status: Status }) {
  return (
    <svg class="anb-icon" data-status={status} viewBox="0 0 16 16" aria-hidden="true">
      <circle cx="8" cy="8" r="7" />
      <path d={MARKS[status]} />
    </svg>
  );
}
