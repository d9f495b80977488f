// Loads the files that `render` wrote, each only once.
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
  const grid = await load(`${target.slug}/grid`);
  target.spellings ??= new Map(Object.entries(grid.spellings));
  const rowsIn = (namespace) =>
    Object.entries(grid[`in ${namespace[1]}`]).map(([name, [shard, shape]]) => {
      const api = name.startsWith(".") ? namespace[0] + name : name;
      const [letters, backward, limits = {}] = grid.shapes[shape];
      return [api, { api, key: folded(api), usual: usualName(api, target), namespace, shard, letters, backward, limits, target }];
    });
  target.rows ??= new Map(target.namespaces.flatMap(rowsIn));
  target.byUsualName ??= new Map([...target.rows.values()].map((row) => [row.usual, row]));
  return target.rows;
}

// Gives the name that runs use for an API, such as `torch.distributions.Normal` for `torch.distributions.normal.Normal`.
export function usualName(api, { spellings }) {
  const dot = api.lastIndexOf(".");
  const owner = spellings.get(api.slice(0, dot));
  return spellings.get(api) ?? (owner ? owner + api.slice(dot) : api);
}

// Finds the row that a target has for another target's row, however the two spell the API.
export const rowLike = (row, target) => target.rows.get(row.api) ?? target.byUsualName.get(row.usual);

// A row with one letter has no dtype, or has the same status in every dtype.
export const letterAt = (row, position) => (row?.letters.length === 1 ? row.letters : (row?.letters[position] ?? " "));
