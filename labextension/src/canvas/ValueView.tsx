import type { Store } from "./store";
import type { Page, Place } from "./wire";

interface Props {
  store: Store;
  first: Page;
  onPickRow?: (row: number) => void;
}

/** One value, a page at a time. Whatever it holds is shown as text, never as markup. */
export function ValueView({ store, first, onPickRow }: Props) {
  const page = store.pages.get(first.place.value) ?? first;
  const { place, label, size, total } = page;
  const go = (change: Partial<Place>) => store.fetch({ ...place, ...change });
  const cell = place.inside.at(-1);
  const outerPage = () => {
    const row = cell?.row ?? 0;
    go({ inside: place.inside.slice(0, -1), offset: row - (row % first.size) });
  };
  const range = `${count(place.offset + 1)}–${count(Math.min(place.offset + size, total))}`;
  return (
    <figure class="anb-value" aria-label={label || undefined}>
      {(label || cell || total > size) && (
        <figcaption class="anb-row">
          <span class="anb-grow">{cell ? `${label} · in row ${cell.row}` : label}</span>
          {cell && (
            <button type="button" onClick={outerPage}>
              Back
            </button>
          )}
          {total > size && (
            <>
              <span>{`${page.kind === "table" ? "Rows" : "Characters"} ${range} of ${count(total)}`}</span>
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
        <Table page={page} go={go} onPickRow={cell ? undefined : onPickRow} />
      )}
    </figure>
  );
}

interface TableProps {
  page: Page;
  go: (change: Partial<Place>) => void;
  onPickRow: Props["onPickRow"];
}

function Table({ page: { place, columns, rows }, go, onPickRow }: TableProps) {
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
            const row = place.offset + position;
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
                    {text}
                    {is_cut && (
                      <button
                        type="button"
                        class="anb-link anb-more"
                        onClick={() =>
                          go({ inside: [...place.inside, { row, column }], offset: 0 })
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
