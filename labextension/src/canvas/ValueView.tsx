import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { Store } from "./store";
import type { Page, Place } from "./wire";

const JUMPS_FROM = 30;
const TYPING_MS = 250; // A search goes through the whole table, so it waits for a pause.

interface Props {
  store: Store;
  first: Page;
  onPickRow?: (row: number) => void;
  /** Draws the cells that are shown whole. */
  drawCell?: (row: number, column: string, text: string) => ComponentChildren;
}

/** One value, a page at a time. Whatever it holds is shown as text, never as markup. */
export function ValueView({ store, first, onPickRow, drawCell }: Props) {
  const page = store.pages.get(first.place.value) ?? first;
  const { place, label, size, total } = page;
  const go = (change: Partial<Place>) => store.fetch({ ...place, ...change });
  const cell = place.inside.at(-1);
  const outerPage = () => {
    const row = cell?.row ?? 0;
    go({ inside: place.inside.slice(0, -1), offset: row - (row % first.size) });
  };
  const range = `${count(place.offset + 1)}–${count(Math.min(place.offset + size, total))}`;
  const isSearchable = drawCell && !cell && first.total > first.size;
  const unit = place.words ? "Matches" : page.kind === "table" ? "Rows" : "Characters";
  return (
    <figure class="anb-value" aria-label={label || undefined}>
      {(label || cell || total > size || isSearchable) && (
        <figcaption class="anb-row">
          <span class="anb-grow">{cell ? `${label} · in row ${cell.row}` : label}</span>
          {cell && (
            <button type="button" onClick={outerPage}>
              Back
            </button>
          )}
          {isSearchable && <Search words={place.words} go={go} />}
          {place.words && total <= size && <span>{`${total} of ${count(first.total)} rows`}</span>}
          {total > size && (
            <>
              <span>{`${unit} ${range} of ${count(total)}`}</span>
              {unit === "Rows" && total > JUMPS_FROM && (
                <input
                  class="anb-jump"
                  aria-label="Go to row"
                  placeholder="Go to #"
                  inputMode="numeric"
                  onInput={({ currentTarget }) => {
                    const row = Math.min(Number.parseInt(currentTarget.value, 10), total - 1);
                    if (row >= 0) go({ offset: row - (row % size) });
                  }}
                />
              )}
              <span class="anb-switch">
                {[
                  { name: "Previous page", sign: "‹", offset: place.offset - size },
                  { name: "Next page", sign: "›", offset: place.offset + size },
                ].map(({ name, sign, offset }) => (
                  <button
                    key={name}
                    type="button"
                    aria-label={name}
                    aria-disabled={offset < 0 || offset >= total}
                    onClick={() => offset >= 0 && offset < total && go({ offset })}
                  >
                    {sign}
                  </button>
                ))}
              </span>
            </>
          )}
        </figcaption>
      )}
      {page.kind === "text" && <pre>{page.text}</pre>}
      {page.kind === "image" && <img src={page.text} alt={label} />}
      {page.kind === "table" && (
        <Table page={page} go={go} {...(cell ? {} : { onPickRow, drawCell })} />
      )}
    </figure>
  );
}

function Search({ words, go }: { words: string; go: TableProps["go"] }) {
  const timer = useRef<number | undefined>(undefined);
  return (
    <input
      type="search"
      aria-label="Find rows"
      placeholder="Find rows"
      maxLength={200}
      defaultValue={words}
      onInput={({ currentTarget }) => {
        const change = { words: currentTarget.value.trim(), offset: 0 };
        clearTimeout(timer.current);
        timer.current = setTimeout(() => go(change), TYPING_MS);
      }}
    />
  );
}

interface TableProps extends Pick<Props, "onPickRow" | "drawCell"> {
  page: Page;
  go: (change: Partial<Place>) => void;
}

function Table({ page: { place, columns, rows, positions }, go, onPickRow, drawCell }: TableProps) {
  return (
    <div class="anb-table">
      <table>
        <thead>
          <tr>
            <th scope="col">#</th>
            {columns.map((name) => (
              <th key={name} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells, position) => {
            const row = positions[position] ?? place.offset + position;
            return (
              <tr key={row}>
                <th scope="row">
                  {onPickRow ? (
                    <button type="button" class="anb-link" onClick={() => onPickRow(row)}>
                      {`Item ${row}`}
                    </button>
                  ) : (
                    row
                  )}
                </th>
                {cells.map(({ text, is_cut }, column) => (
                  <td key={columns[column]}>
                    {drawCell && !is_cut ? drawCell(row, columns[column] ?? "", text) : text}
                    {is_cut && (
                      <button
                        type="button"
                        class="anb-link anb-more"
                        onClick={() =>
                          go({ inside: [...place.inside, { row, column }], offset: 0, words: "" })
                        }
                      >
                        Show all
                      </button>
                    )}
                  </td>
                ))}
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}

function count(number: number): string {
  return number.toLocaleString("en");
}
