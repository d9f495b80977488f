// The grid of APIs against dtypes, and the same view as CSV.
import { letterAt } from "./data.js";
import { element } from "./dom.js";
import { differsAt } from "./filter.js";

const TROUBLED_BACKWARD = /[lfdwctx]/i;

export function grid(shown, columns, index, words) {
  const compared = shown[0]?.rows.length > 1;
  const head = [words.say("explorer.name"), ...(compared ? [words.say("explorer.side")] : [])];
  const titles = [...head, ...columns.map((column) => index.dtypes[column])];
  const body = shown.flatMap(({ api, rows }) =>
    rows.map((row, side) => {
      const name = side ? null : element("th", { scope: "row", rowspan: rows.length }, ...breakable(api));
      const whole = !row || row.letters.length === 1;
      const cells = (whole ? columns.slice(0, 1) : columns).map((column) => {
        const differing = compared && (whole ? columns : [column]).some((one) => differsAt(rows, one, index.dtypes[one]));
        const attributes = { colspan: whole && columns.length, class: differing && "differs" };
        return element("td", attributes, button(api, row, side, whole ? "" : index.dtypes[column], column, words));
      });
      return element("tr", { class: side > 0 && "second" }, name, compared && element("td", { class: "side" }, "AB"[side]), cells);
    }),
  );
  const table = element(
    "table",
    { class: "matrix", onkeydown: moveFocus },
    element("thead", {}, element("tr", {}, titles.map((title) => element("th", { scope: "col" }, title.replace("complex", "c"))))),
    element("tbody", {}, body),
  );
  table.querySelector("button")?.setAttribute("tabindex", "0");
  return table;
}

const breakable = (api) => api.split(/(?<=\.)/).flatMap((part) => [part, element("wbr")]);

function button(api, row, side, dtype, column, words) {
  const letter = letterAt(row, column);
  if (letter === " ") return element("span", { class: "absent" }, row ? "" : words.label(letter));
  const backward = TROUBLED_BACKWARD.test(row.backward[column] ?? "") && row.backward[column];
  const label = [words.label(letter), row.limits[dtype], backward && `${words.say("backward")}: ${words.label(backward)}`];
  const said = `${api} ${dtype}: ${label.filter(Boolean).join("; ")}`;
  return element(
    "button",
    { class: `is-${letter.toLowerCase()}`, tabindex: -1, title: said, "aria-label": said, "data-cell": [row.api, dtype, side].join(" ") },
    words.mark(letter),
    letter !== "F" && letter !== letter.toLowerCase() && words.mark("f"),
    backward && element("sup", {}, "∇"),
    !dtype && ` ${words.label(letter)}`,
  );
}

// The grid is one stop for Tab, and the arrows move within it.
function moveFocus(event) {
  const [down, across] = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key] ?? [];
  if (down === undefined) return;
  const lines = [...event.currentTarget.tBodies[0].rows].map((row) => [...row.querySelectorAll("button")]).filter((line) => line.length);
  const at = lines.findIndex((line) => line.includes(event.target));
  const line = lines[at + down] ?? [];
  const next = line[Math.min(lines[at].indexOf(event.target) + across, line.length - 1)];
  event.preventDefault();
  if (!next) return;
  event.target.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

export function asCsv(found, columns, index, words) {
  const lines = [["api", "dtype", "product", "status", "backward", "limits"]];
  for (const row of found.flatMap(({ rows }) => rows).filter(Boolean)) {
    for (const column of row.letters.length === 1 ? [0] : columns) {
      const dtype = row.letters.length === 1 ? "" : index.dtypes[column];
      const status = words.status(letterAt(row, column));
      const rest = [words.status(row.backward[column] ?? " "), row.limits[dtype] ?? row.limits[""]];
      if (status) lines.push([row.api, dtype, row.target.name[words.language], status, ...rest]);
    }
  }
  // A spreadsheet would run text that starts like a formula.
  const quoted = (value = "") => `"${value.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  return new Blob(["\ufeff", lines.map((line) => `${line.map(quoted).join(",")}\r\n`).join("")], { type: "text/csv" });
}
