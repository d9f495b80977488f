// Which APIs a view shows, and in what order.
import { folded, letterAt, rowLike, usualName } from "./data.js";
import { answers, mentions } from "./reach.js";

// Gives `rank`, a function from a row to how well it matches, lower being better, or to -1. For an error, it also gives
// the answer for each operator, and the words of the error that name them. The targets' rows must be loaded.
export async function matcher(text, targets, index) {
  const byName = nameMatcher(text, index);
  const named = mentions(text, index);
  const isWord = new RegExp(index.names.word).test(text.trim());
  const isApi = () => targets.some(({ rows }) => [...rows.values()].some((row) => byName(row) >= 0));
  if (isWord ? isApi() : !named.length) return { rank: byName, found: [] };
  const found = await answers(named.length ? named.map(({ name }) => name) : [text.trim()], targets, index);
  const apis = [...new Set(found.flatMap((answer) => answer.apis))];
  const ranks = new Map(targets.map((target) => [target, new Map(apis.map((api, at) => [usualName(api, target), at]).reverse())]));
  return {
    rank: (row) => ranks.get(row.target).get(row.usual) ?? -1,
    found: named.length || apis.length ? found : [],
    excerpt: named.map(({ words }) => words).join(" "),
  };
}

function nameMatcher(text, index) {
  const query = folded(text);
  const wanted = query.replace(/\(.*/, "").replace(/^f\./, "functional.");
  const statuses = statusesNamed(query, index);
  const spelt = text.trim();
  const hasWords = /[\s_.]|[a-z][A-Z]/.test(spelt);
  return (row) => {
    if (!wanted || row.api === spelt || row.usual === usualName(spelt, row.target)) return 0;
    if (row.key.endsWith(`.${wanted}`) || row.key === wanted) return row.api.split(".").length + row.api.endsWith("_") / 2;
    // `sort` must not find `tensor_type`.
    if (hasWords ? row.key.includes(wanted) : row.key.includes(`.${wanted}`) || row.api.toLowerCase().includes(wanted)) return 10;
    return statuses.some((letter) => hasStatus(row.letters, letter)) ? 20 : -1;
  };
}

function statusesNamed(query, index) {
  const labels = (name) => Object.values(index.words).map((words) => folded(words[`short.${name}`]));
  const names = (label) => (/^[\x00-\x7f]*$/.test(query) ? label === query : query.length > 1 && (label.includes(query) || query.includes(label)));
  return Object.entries(index.marks)
    .filter(([, [name]]) => folded(name) === query || labels(name).some(names))
    .map(([letter]) => letter)
    .filter((letter) => letter !== "s" || !query.includes("不"));
}

// A capital letter marks a cell that runs on the host, whatever its status is.
function hasStatus(letters, wanted) {
  const lower = letters.toLowerCase();
  if (wanted === "problem") return /[lfdwctx]/.test(lower) || lower !== letters;
  return lower.includes(wanted) || (wanted === "f" && lower !== letters);
}

function passes(row, state, position) {
  if (state.namespace && row.namespace[0] !== state.namespace) return false;
  const letters = position < 0 ? row.letters : letterAt(row, position);
  const backward = position < 0 ? row.backward : (row.backward[position] ?? "");
  return (!state.status || hasStatus(letters, state.status)) && (!state.backward || hasStatus(backward, state.backward));
}

export function differsAt([first, second], position, dtype) {
  const [a, b] = [first, second].map((row) => letterAt(row, position).toLowerCase());
  if (first && second && first.target.claimed !== second.target.claimed) {
    const [claim, run] = first.target.claimed ? [a, b] : [b, a];
    // What was not tested contradicts no claim, and a bare "yes" promises only what the CPU does.
    if (" un".includes(run) || " u".includes(claim) || (claim === "a" && run === "s")) return false;
    if (a !== b) return true;
  } else if (!first || !second) {
    return !" un".includes(first ? a : b);
  } else if (a !== b) {
    return true;
  }
  const [back, otherBack] = [first, second].map((row) => row.backward[position] ?? " ");
  const limits = (row) => row.limits[dtype] ?? row.limits[""];
  return limits(first) !== limits(second) || (back !== otherBack && !" u".includes(back) && !" u".includes(otherBack));
}

// Each result is an API's rows, one for each target, or undefined where a target lacks it.
export function filtered(listed, targets, state, rank, columns, index) {
  const position = index.dtypes.indexOf(state.dtype);
  const mixed = targets.length > 1 && targets[0].claimed !== targets[1].claimed;
  const found = [];
  for (const first of listed) {
    const rows = targets.map((target) => rowLike(first, target));
    const ranks = rows.map((row) => (row && passes(row, state, position) ? rank(row) : -1)).filter((one) => one >= 0);
    if (!ranks.length) continue;
    if (state.differences && rows.length > 1) {
      if (mixed && rows.includes(undefined)) continue;
      if (!columns.some((column) => differsAt(rows, column, index.dtypes[column]))) continue;
    }
    found.push({ api: first.api, rows, rank: Math.min(...ranks) });
  }
  return found.sort((first, second) => first.rank - second.rank);
}
