// The panel that shows the evidence behind a cell.
import { letterAt, load } from "./data.js";
import { element } from "./dom.js";

export async function evidence(row, dtype, index, words) {
  const { say, language } = words;
  const { target, api } = row;
  const [{ apis, texts }, operators] = await Promise.all([
    load(`${target.slug}/of-${row.namespace[1]}`),
    load(`${target.slug}/operators`),
  ]);
  const known = apis[api];
  const inLanguage = (pair) => pair?.[Number(language === "en")];
  const holding = (wanted) => known.cells.find(([dtypes]) => dtypes.split(" ").includes(wanted));
  const [, depth, cases, failed, largest, said, failures = [], chain] = holding(dtype) ?? holding("") ?? [];
  const column = Math.max(0, index.dtypes.indexOf(dtype));
  const badge = (letter) => [element("span", { class: `mark is-${letter.toLowerCase()}` }, words.mark(letter)), ` ${words.label(letter)}`];
  const lines = (text) => text?.filter(Boolean).map((line) => element("div", {}, line));
  const backward = row.backward[column]?.trim();
  const since = known.since && say(known.since[0] === "≤" ? "explorer.since_at_least" : "explorer.since_version", { version: known.since.replace("≤", "") });
  const facts = [
    ["explorer.status", badge(letterAt(row, column))],
    ["explorer.limits", lines(texts[inLanguage(said)]?.split("\n"))],
    ["backward", backward && badge(backward)],
    ["explorer.published", lines(inLanguage(known.published))],
    ["explorer.notes", lines(inLanguage(known.notes))],
    ["explorer.since", since],
    ["explorer.cases", cases && `${say(`cases.${depth === "predicted" ? "predicted_" : ""}${failed ? "failed" : "passed"}`, { cases, failed })} · ${say(`depth.${depth}`)}`],
    ["largest", largest && say("largest.elements", { count: largest })],
    ["chain", lines(texts[chain]?.split("; "))],
    ["operators", operators.apis[api]?.replaceAll(" ", ", ")],
    [target.unmeasured ? "explorer.source" : "versions", lines(target.about[language])],
  ];
  const docs = known.docs?.replace("{language}", language).replace("{suffix}", language === "zh" ? "cn" : "en");
  const table = new URL(`../../${language}/${target.slug}/${row.namespace[1]}/#${api}`, import.meta.url);
  return [
    element("h2", { id: "evidence-title" }, `${api} ${dtype}`),
    element("p", { class: target.unmeasured && "claimed" }, target.name[language]),
    element("dl", {}, facts.filter(([, value]) => value?.length).map(([key, value]) => [element("dt", {}, say(key)), element("dd", {}, value)])),
    ...failures.map((failure) => failureBlock(api, failure, texts, say)),
    element(
      "p",
      { class: "links" },
      element("a", { href: table }, say("explorer.table")),
      docs && element("a", { href: docs, rel: "noreferrer" }, say("explorer.docs")),
    ),
  ];
}

function failureBlock(api, { label, case: call, message, difference, script }, texts, say) {
  const source = script?.map((key) => texts[key]).join("\n\n\n");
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
    element("pre", {}, [call && `${api}(${call})`, texts[message], difference && say("difference", difference)].filter(Boolean).join("\n")),
    source && [element("button", { onclick: copy }, say("explorer.copy")), details],
  );
}
