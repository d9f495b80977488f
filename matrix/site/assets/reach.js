// From an error's text to the APIs that reach its operator. The patterns and the answers come from `matrix/reach`.
import { load, usualName } from "./data.js";

const rewritten = (name, rules) => rules.reduce((text, [pattern, by]) => text.replace(new RegExp(pattern, "g"), by), name);

// Gives the operators that are likeliest to be the error's cause, each with the words that name it.
export function mentions(text, { names }) {
  const line = text.trim().replace(/\s+/g, " ");
  for (const tier of names.tiers) {
    const found = tier.flatMap((pattern) => [...line.matchAll(new RegExp(pattern, "g"))]);
    const distinct = new Map(found.map(([words, name]) => [name, { name, words }]));
    if (distinct.size) return [...distinct.values()].slice(0, names.most);
  }
  return [];
}

// Gives each name's APIs in order, and how they were found. A target of another framework has only related ones.
export async function answers(spelt, targets, { names }) {
  const file = await load("operators");
  const isShown = (api) => targets.some((target) => target.byUsualName.has(usualName(api, target)));
  function answer(name, stored, key) {
    const [how, ...keys] = Object.hasOwn(stored, key) ? stored[key].split(" ") : ["none"];
    return { name, how, apis: keys.map((api) => file.apis[api]) };
  }
  return spelt.map((name) => {
    const operator = rewritten(name, names.operator);
    const both = [answer(operator, file.reaching, operator), answer(name, file.related, rewritten(operator.toLowerCase(), names.stem))];
    return both.find(({ apis }) => apis.some(isShown)) ?? both.find(({ apis }) => apis.length) ?? both[1];
  });
}
