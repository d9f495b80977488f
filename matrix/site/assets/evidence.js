// The panel that shows the evidence behind a cell.
import { letterAt, load } from "./data.js";
import { element, sanitised } from "./dom.js";

export async function evidence(row, dtype, index, words) {
  const { say, language } = words;
  const { target, api } = row;
  const [shard, common] = await Promise.all([load(`evidence-${row.shard}`), load("evidence-common")]);
  const values = { ...common.values, ...shard.values };
  const [address, ...byTarget] = shard.apis[api].split(",");
  const [cells, known = {}] = byTarget[index.targets.indexOf(target)].split(" ").map((key) => values[key]);
  const inLanguage = (pair) => pair?.[Number(language === "en")];
  // A cell starts with a bit for each of its dtypes. The lowest bit stands for a cell with no dtype.
  const holding = (wanted) => cells.find(([dtypes]) => dtypes & (1 << (index.dtypes.indexOf(wanted) + 1)));
  const [summary = [], failures = [], chain] = (holding(dtype) ?? holding("") ?? []).slice(1).map((key) => values[key]);
  const [depth, cases, failed, largest, said] = summary;
  const [remarks, ...places] = known.published ?? [];
  const [quoted, ...published] = inLanguage(values[remarks]) ?? [];
  // A message that many dtypes share has a private-use character in place of each spelling of the dtype.
  const spelt = (text) => text.replace(/[\ue000-\ue002]/g, (blank) => index.dtype_spellings[dtype][blank.charCodeAt(0) - 0xe000]);
  const column = Math.max(0, index.dtypes.indexOf(dtype));
  const badge = (letter) => [element("span", { class: `mark is-${letter.toLowerCase()}` }, words.mark(letter)), ` ${words.label(letter)}`];
  const lines = (text) => text?.filter(Boolean).map((line) => element("div", {}, line));
  const backward = row.backward[column]?.trim();
  const since = known.since && say(known.since[0] === "≤" ? "explorer.since_at_least" : "explorer.since_version", { version: known.since.replace("≤", "") });
  const facts = [
    ["explorer.status", badge(letterAt(row, column))],
    ["explorer.limits", lines(inLanguage(values[said]))],
    ["backward", backward && badge(backward)],
    [quoted ? "explorer.published" : "explorer.reworded", published.map(sanitised)],
    ["explorer.place", inLanguage(places) ?? places[0]],
    ["explorer.notes", lines(inLanguage(known.notes))],
    ["explorer.since", since],
    ["explorer.cases", cases && `${say(`cases.${depth === "predicted" ? "predicted_" : ""}${failed ? "failed" : "passed"}`, { cases, failed })} · ${say(`depth.${depth}`)}`],
    ["largest", largest && say("largest.elements", { count: largest })],
    ["chain", lines(chain?.split("; "))],
    ["operators", values[known.operators]],
    [target.unmeasured ? "explorer.source" : "versions", lines(target.about[language])],
  ];
  const blanks = { api, language, release: encodeURIComponent(target.release), owner: api.replace(/\.[^.]*$/, ""), path: api.replaceAll(".", "/"), suffix: language === "zh" ? "cn" : "en" };
  const docs = values[address].replace(/\{(\w+)\}/g, (_, name) => blanks[name]);
  const table = new URL(`../../${language}/${target.folder}/${row.namespace[1]}/#${api}`, import.meta.url);
  return [
    element("h2", { id: "evidence-title" }, `${api} ${dtype}`),
    element("p", { class: target.unmeasured && "claimed" }, target.name[language]),
    element("dl", {}, facts.filter(([, value]) => value?.length).map(([key, value]) => [element("dt", {}, say(key)), element("dd", {}, value)])),
    ...failures.map((failure) => failureBlock(api, failure, values, spelt, say)),
    element(
      "p",
      { class: "links" },
      element("a", { href: table }, say("explorer.table")),
      docs && element("a", { href: docs, rel: "noreferrer" }, say("explorer.docs")),
    ),
  ];
}

function failureBlock(api, [message = "", call, label, difference, script], values, spelt, say) {
  const source = script?.map((key) => spelt(values[key])).join("\n\n\n");
  const listing = element("pre", { tabindex: 0 }, source);
  const details = element("details", {}, element("summary", {}, say("explorer.repro")), listing);
  function copy({ target }) {
    // Selecting works on plain HTTP too, where there is no clipboard API.
    details.open = true;
    getSelection().selectAllChildren(listing);
    if (document.execCommand("copy")) target.textContent = say("explorer.copied");
  }
  return element(
    "section",
    { class: "failure" },
    label && element("h3", {}, label === "backward" ? say("backward") : label),
    element("pre", {}, [call && `${api}(${call})`, spelt(message), difference && say("difference", difference)].filter(Boolean).join("\n")),
    source && [element("button", { onclick: copy }, say("explorer.copy")), details],
  );
}
