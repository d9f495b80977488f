// The explorer's controls, and its state, all of which is in the address.
import { load, loadRows, rowLike } from "./data.js";
import { element, wording } from "./dom.js";
import { evidence } from "./evidence.js";
import { filtered, matcher } from "./filter.js";
import { asCsv, grid } from "./grid.js";

const PAGE = 30;
const LONGEST_SEARCH = 200;
const FIELDS = ["api", "target", "versus", "differences", "namespace", "dtype", "status", "backward"];

export async function start(frame) {
  const index = await load("index");
  if (!index.targets.length) return;
  const words = wording(index, frame.lang);
  const { say } = words;
  const state = Object.fromEntries(new URLSearchParams(location.search));
  // `open=API DTYPE` is short for a search with that cell open.
  if (state.open) Object.assign(state, { api: state.open.split(" ")[0], cell: `${state.open} 0`, open: "" });
  const form = controls(index, words);
  const about = element("div", { class: "about" });
  const reached = element("div", { class: "reached", "aria-live": "polite" });
  const count = element("span", { role: "status" });
  const results = element("div", { class: "results", onclick: ({ target }) => select(target.closest("[data-cell]")?.dataset.cell) });
  const turn = (by) => update({ page: Number(state.page ?? 1) + by }).then(() => frame.scrollIntoView());
  const pager = [-1, 1].map((by) => element("button", { onclick: () => turn(by) }, say(by < 0 ? "explorer.previous" : "explorer.next")));
  const dialog = element("dialog", { "aria-labelledby": "evidence-title", onclose: () => remember({ cell: "" }) });
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  const key = [...index.order].map((one) => element("span", { class: "key" }, element("span", { class: `mark is-${one}` }, words.mark(one)), words.label(one)));
  const download = element("button", { onclick: save }, say("explorer.csv"));
  frame.replaceChildren(
    form,
    about,
    element("p", { class: "marks" }, key, element("span", { class: "key" }, `∇ ${say("explorer.backward_mark")}`)),
    reached,
    element("p", { class: "toolbar" }, count, download),
    results,
    element("p", { class: "toolbar" }, pager),
    dialog,
  );
  let view = { targets: [] };
  let latest = 0;

  function remember(changes) {
    Object.assign(state, changes);
    const given = Object.entries(state).filter(([name, value]) => value && !(name === "page" && value === 1));
    history.replaceState(null, "", `?${new URLSearchParams(given)}`);
  }

  async function update(changes) {
    const mine = ++latest;
    Object.assign(state, changes);
    const named = (slug) => index.targets.find((target) => target.slug === slug);
    const targets = [named(state.target) ?? index.targets[0], named(state.versus)].filter(Boolean);
    const lost = [state.target, state.versus].find((slug) => slug && !named(slug));
    try {
      await Promise.all(targets.map(loadRows));
      const { rank, found, excerpt } = await matcher(state.api ?? "", targets, index);
      if (mine !== latest) return;
      // A whole traceback would make an address that servers refuse.
      if (excerpt && state.api.length > LONGEST_SEARCH) state.api = excerpt;
      reached.replaceChildren(...found.map(({ name, how }) => element("p", {}, say(`reach.${how}`, { name }))));
      if (targets.map(({ slug }) => slug).join() !== view.targets.map(({ slug }) => slug).join()) retarget(targets);
      draw(rank);
      if (lost) count.textContent = `${say("explorer.lost", { target: lost })} ${count.textContent}`;
    } catch (error) {
      // The previous target's cells must not stay on the page under the new target's name.
      results.replaceChildren();
      reached.replaceChildren();
      count.textContent = say("explorer.failed", { error: error.message });
    }
  }

  function retarget(targets) {
    const rows = targets.flatMap((target) => [...target.rows.values()]);
    const isFirstOfItsApi = (row) => row.target === targets[0] || !rowLike(row, targets[0]);
    const inOrder = ({ api }) => `${Number(api.includes("._"))}${api.toLowerCase()}`;
    rows.sort((a, b) => a.api.split(".").length - b.api.split(".").length || (inOrder(a) < inOrder(b) ? -1 : 1));
    const used = index.dtypes.map((_, at) => at).filter((at) => at < index.usual || rows.some((row) => row.letters[at]?.trim()));
    view = { targets, listed: new Set(rows.filter(isFirstOfItsApi)), used };
    const namespaces = new Set(targets.flatMap((target) => target.namespaces.map(([name]) => name)));
    fill(form.elements.namespace, [...namespaces].map((name) => [name, name]), say("explorer.all"));
    fill(form.elements.dtype, used.map((at) => [index.dtypes[at], index.dtypes[at]]), say("explorer.all"));
    if (!namespaces.has(state.namespace)) state.namespace = "";
    state.target = targets[0].slug;
    for (const name of FIELDS) form.elements[name][name === "differences" ? "checked" : "value"] = state[name] ?? "";
    form.elements.differences.disabled = targets.length < 2;
    about.replaceChildren(
      ...targets.map((target, side) =>
        element("p", { class: target.unmeasured && "claimed" }, targets.length > 1 && element("b", {}, `${"AB"[side]} ${target.name[frame.lang]} · `), target.about[frame.lang].join(" ")),
      ),
    );
  }

  function draw(rank) {
    view.columns = view.used.filter((at) => !index.dtypes.includes(state.dtype) || index.dtypes[at] === state.dtype);
    view.found = filtered(view.listed, view.targets, state, rank, view.columns, index);
    const pages = Math.max(1, Math.ceil(view.found.length / PAGE));
    const page = Math.min(Math.max(Math.trunc(state.page) || 1, 1), pages);
    remember({ page });
    const shown = view.found.slice((page - 1) * PAGE, page * PAGE);
    results.replaceChildren(shown.length ? grid(shown, view.columns, index, words) : element("p", {}, say("explorer.nothing")));
    count.textContent = say("explorer.count", { count: view.found.length, page, pages });
    [pager[0].disabled, pager[1].disabled] = [page === 1, page === pages];
  }

  async function select(cell) {
    const [api, dtype, side] = cell?.split(" ") ?? [];
    const row = view.targets[side]?.rows.get(api);
    if (!row) return;
    const close = element("button", { class: "close", onclick: () => dialog.close() }, say("explorer.close"));
    dialog.replaceChildren(element("div", {}, close, await evidence(row, dtype, index, words)));
    remember({ cell });
    dialog.showModal();
  }

  function save() {
    const address = URL.createObjectURL(asCsv(view.found, view.columns, index, words));
    element("a", { href: address, download: "support-matrix.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60_000);
  }

  form.addEventListener("input", ({ target }) => update({ [target.name]: target.type === "checkbox" ? (target.checked ? "1" : "") : target.value, page: 1 }));
  form.elements.api.value = state.api ?? "";
  await update({});
  await select(state.cell);
}

function fill(list, options, none) {
  const all = none ? [["", none], ...options] : options;
  list.replaceChildren(...all.map(([value, label]) => element("option", { value }, label)));
  return list;
}

function controls(index, { say, label, language }) {
  const field = (name, control) => element("label", { class: `field-${name}` }, element("span", {}, say(`explorer.${name === "api" ? "name" : name}`)), control);
  const choice = (name, options, none) => field(name, fill(element("select", { name }), options, none));
  const targets = index.targets.map((target) => [target.slug, target.name[language]]);
  const statuses = (letters) => [["problem", say("explorer.problem")], ...[...letters].map((one) => [one, label(one)])];
  return element(
    "form",
    { class: "filters", onsubmit: (event) => event.preventDefault() },
    field("api", element("input", { type: "search", name: "api", placeholder: say("explorer.hint"), autocomplete: "off", spellcheck: "false" })),
    choice("target", targets),
    choice("versus", targets, say("explorer.none")),
    choice("namespace", [], say("explorer.all")),
    choice("dtype", [], say("explorer.all")),
    choice("status", statuses(index.order), say("explorer.all")),
    choice("backward", statuses(index.order.replace("a", "")), say("explorer.all")),
    element("label", { class: "field-differences" }, element("input", { type: "checkbox", name: "differences" }), say("explorer.differences")),
  );
}
