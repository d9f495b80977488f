// Loading what `render` wrote, each file once.
const loaded = new Map();

export function load(name) {
  if (!loaded.has(name)) {
    const request = fetch(new URL(`data/${name}.json`, import.meta.url)).then((response) => {
      if (!response.ok) throw new Error(`${name}: ${response.status}`);
      return response.json();
    });
    request.catch(() => loaded.delete(name));
    loaded.set(name, request);
  }
  return loaded.get(name);
}

// `MaskedSelect`, `masked_select` and `masked select` are one word.
export const folded = (name) => name.toLowerCase().replace(/[\s_]/g, "");

export async function loadRows(target) {
  const { rows } = await load(`${target.slug}/grid`);
  target.rows ??= new Map(
    Object.entries(rows).map(([api, [page, letters, backward, limits = {}]]) => [
      api,
      { api, key: folded(api), namespace: target.namespaces[page], letters, backward, limits, target },
    ]),
  );
  return target.rows;
}

// A row with one letter has no dtype, or says the same of all.
export const letterAt = (row, position) => (row?.letters.length === 1 ? row.letters : (row?.letters[position] ?? " "));
