// The state of each node at one gang's turn, or after all of them.

/**
 * @typedef {object} NodeState
 * @property {ClusterNode} node
 * @property {Change[]} earlier of the gangs before the chosen one
 * @property {{gang: Gang, change: Change}[]} changes
 * @property {{gang: Gang, miss: NearMiss}[]} misses
 * @property {Hold[]} holds
 * @property {boolean} tainted a taint keeps the chosen gang off it, or most pods if none is chosen
 */

/** @typedef {"new" | "victim" | "source" | "destination" | "miss" | "held"} Mark */

/**
 * A gang sees what earlier ones took and hold, and nothing of later ones.
 * @param {Gang | null} chosen null for all gangs
 * @returns {NodeState[]} by node
 */
function sceneOf(chosen) {
  const barring = new Set(run.taintSets[chosen?.barringTaints ?? run.barringTaints]);
  /** @type {NodeState[]} */
  const scene = run.nodes.map((node) => {
    const tainted = (node.taints ?? []).some((taint) => barring.has(taint));
    return { node, earlier: [], changes: [], misses: [], holds: [], tainted };
  });
  const holds = new Map(run.holds.map((hold) => [hold.gang, hold]));
  for (const gang of turns) {
    const isShown = chosen === null || gang === chosen;
    for (const change of gang.changes) {
      if (isShown) scene[change.node].changes.push({ gang, change });
      else scene[change.node].earlier.push(change);
    }
    for (const miss of isShown ? gang.misses : []) {
      for (const node of miss.nodes) scene[node].misses.push({ gang, miss });
    }
    holds.delete(gang.name);
    if (gang.hold) holds.set(gang.name, { ...gang.hold, nodes: heldNodes(gang) });
    if (gang === chosen) break;
  }
  for (const hold of holds.values()) {
    for (const node of hold.nodes) scene[node].holds.push(hold);
  }
  return scene;
}

/**
 * Offline no victim takes any time to leave, so the nodes of the plan's pods are left out.
 * @type {(gang: Gang) => number[]}
 */
function heldNodes(gang) {
  const taken = new Set(gang.changes.filter(newPods).map((change) => change.node));
  return gang.hold?.nodes.filter((node) => !taken.has(node)) ?? [];
}

/** @type {(state: NodeState) => Mark[]} */
function marksOf(state) {
  /** @type {Mark[]} */
  const marks = [];
  if (state.changes.some(({ change }) => change.groups.length > 0)) marks.push("new");
  if (state.changes.some(({ change }) => change.victims.length > 0)) marks.push("victim");
  if (state.changes.some(({ change }) => change.departures)) marks.push("source");
  if (state.changes.some(({ change }) => change.arrivals)) marks.push("destination");
  if (state.misses.length > 0) marks.push("miss");
  if (state.holds.length > 0) marks.push("held");
  return marks;
}

/**
 * Use goes from `before` down to `kept` as pods leave, and up to `after` as others come.
 * @param {NodeState} state
 * @param {number} resource
 */
function roomOf(state, resource) {
  let before = amountOf(state.node.used, resource);
  for (const { added, freed } of state.earlier) {
    before += amountOf(added, resource) - amountOf(freed, resource);
  }
  let kept = before;
  let gained = 0;
  for (const { change } of state.changes) {
    kept -= amountOf(change.freed, resource);
    gained += amountOf(change.added, resource);
  }
  return { total: amountOf(state.node.total, resource), before, kept, after: kept + gained };
}

/** @type {(node: ClusterNode, resource: number) => boolean} */
const isUnlimited = (node, resource) => run.resources[resource] === "pods" && !node.limitsPods;

/**
 * Says how much of the resource is idle on these nodes, apart from what is held or tainted. A
 * cordoned node counts for nothing.
 * @type {(states: NodeState[], resource: number) => string}
 */
function idleRoomText(states, resource) {
  const idle = { free: 0, held: 0, tainted: 0 };
  for (const state of states) {
    if (state.node.cordoned) continue;
    const { total, after } = roomOf(state, resource);
    const room = isUnlimited(state.node, resource) ? Infinity : Math.max(0, total - after);
    if (state.holds.length > 0) idle.held += room;
    else if (state.tainted) idle.tainted += room;
    else idle.free += room;
  }
  if (idle.free === Infinity) return "no limit on pods";
  const parts = [`${quantity(resource, idle.free)} ${shortName(resource)} free`];
  for (const kind of /** @type {const} */ (["held", "tainted"])) {
    if (idle[kind] > 0) parts.push(`${idle[kind] === Infinity ? "the rest" : quantity(resource, idle[kind])} ${kind}`);
  }
  return parts.join(", ");
}

/** How likely each resource is to be an accelerator. Nothing but its name and its use tells. */
const acceleratorRanks = run.resources.map((name, resource) => {
  if (/^(cpu|memory|pods|ephemeral-storage|hugepages-.*)$/.test(name)) return 0;
  const isKnown = /[gnt]pu|mig-|neuron|gaudi|ascend|mlu|dcu/i.test(name);
  const isPart = /mem|core/i.test(shortName(resource));
  return (isKnown && !isPart ? 2 : 0) + (run.wanted.includes(resource) ? 1 : 0);
});

/** The node's accelerator, else cpu, else whatever it has. @type {(node: ClusterNode) => number} */
function mainResource(node) {
  /** @type {(resource: number) => number} */
  const rank = (resource) => acceleratorRanks[resource] || (run.resources[resource] === "cpu" ? 0.5 : 0);
  return node.total.reduce((best, [each]) => (best < 0 || rank(each) > rank(best) ? each : best), -1);
}
