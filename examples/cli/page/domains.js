// Sorts the nodes into the domains of a topology.

/**
 * @typedef {object} Domain
 * @property {number} depth the levels above it and its own; 0 for the cluster
 * @property {string} value of its label
 * @property {string} path as in "b0/r1"
 * @property {Domain[]} children
 * @property {number[]} nodes those that are in no child
 */

const collator = new Intl.Collator("en", { numeric: true });

const nodesByName = [...run.nodes.keys()].sort((a, b) =>
  collator.compare(run.nodes[a].name, run.nodes[b].name),
);

/** @type {(node: ClusterNode, key: string) => string} */
const labelOf = (node, key) =>
  node.labels.map((label) => run.labels[label]).find(([each]) => each === key)?.[1] ?? "";

/**
 * Where a node lacks a label, its path runs on to the next one that it has.
 * @type {(levels: Level[]) => Domain}
 */
function domainTree(levels) {
  /** @type {Domain} */
  const root = { depth: 0, value: "", path: "", children: [], nodes: [] };
  /** @type {Map<string, Domain>} */
  const known = new Map();
  for (const node of nodesByName) {
    let domain = root;
    let key = "";
    levels.forEach((level, index) => {
      const value = labelOf(run.nodes[node], level.key);
      key += JSON.stringify(value);
      if (value === "") return;
      let child = known.get(key);
      if (!child) {
        const path = domain === root ? value : `${domain.path}/${value}`;
        child = { depth: index + 1, value, path, children: [], nodes: [] };
        known.set(key, child);
        domain.children.push(child);
      }
      domain = child;
    });
    domain.nodes.push(node);
  }
  for (const domain of [root, ...known.values()]) {
    domain.children.sort((a, b) => a.depth - b.depth || collator.compare(a.value, b.value));
  }
  return root;
}
