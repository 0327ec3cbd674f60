// Each of these takes { n } and adds to it.

const idsOf = (count: number) => Array.from({ length: count }, (_, index) => `step${index}`);

export const wires = (...ids: string[]) => ids.slice(1).map((target, index) => ({ source: ids[index], target }));

export const setNode = (id: string, values: unknown, more = {}) => ({ id, type: "set", config: { values }, ...more });

export function documentOf(nodes: object[], edges: object[], output: unknown, more = {}) {
  const all = [{ id: "start", type: "start" }, ...nodes, { id: "end", type: "end", config: { output } }];
  return { name: "benchmark", nodes: all, edges, ...more };
}

export function chain(length: number) {
  const ids = idsOf(length);
  const nodes = ids.map((id, index) => setNode(id, { n: `{{ ${ids[index - 1] ?? "start"}.n + 1 }}` }));
  return documentOf(nodes, wires("start", ...ids, "end"), "{{ $input.n }}");
}

export function calls(length: number, url: string) {
  const ids = idsOf(length);
  const nodes = ids.map((id, index) => {
    const json = { n: `{{ ${index === 0 ? "start" : `${ids[index - 1]}.body`}.n + 1 }}` };
    return { id, type: "http", config: { url, json } };
  });
  return documentOf(nodes, wires("start", ...ids, "end"), "{{ $input.body.n }}");
}

/** Gives n plus the number of its branches. */
export function fan(width: number) {
  const ids = idsOf(width);
  const nodes = ids.map((id) => setNode(id, { one: "{{ start.n - start.n + 1 }}" }));
  const edges = ids.flatMap((id) => wires("start", id, "end"));
  return documentOf(nodes, edges, "{{ $inputs.reduce((sum, each) => sum + each.one, start.n) }}");
}

/** Hands its input along the chain as it is. */
export function relay(length: number) {
  const ids = idsOf(length);
  return documentOf(
    ids.map((id) => setNode(id, "{{ $input }}")),
    wires("start", ...ids, "end"),
    "{{ $input.length }}",
  );
}
