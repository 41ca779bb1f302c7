// Scenarios that are too large or too odd to be samples.

const gpu = "nvidia.com/gpu";

/**
 * 5,000 nodes, 16 a rack and 32 racks a block. Every rack has a pod that no gang can evict, so
 * `whole` only comes near. `urgent` evicts, and the small gangs fill gaps.
 * @param {number} smallGangs
 */
export function largeCluster(smallGangs) {
  const nodes = Array.from({ length: 5000 }, (_, i) => ({
    name: `node-${i}`,
    labels: { block: `b${i >> 9}`, rack: `r${(i >> 4) % 32}` },
    allocatable: { cpu: 96, [gpu]: 8 },
    unschedulable: i % 211 === 100,
  }));
  const running = nodes.flatMap(({ name }, i) => {
    const gpus = i % 16 === 0 ? 8 : [0, 8, 2, 0, 8, 4, 8, 0, 1, 8, 6][(i * i + (i >> 3)) % 11];
    const priority = i % 16 === 0 ? 100 : 0;
    return gpus > 0 ? [{ name: `pod-${i}`, node: name, priority, requests: { [gpu]: gpus } }] : [];
  });
  const small = { pods: 2, required: "rack", requests: { [gpu]: 1 } };
  const gangs = [
    { name: "urgent", priority: 20, preempt: true, required: "rack", pods: 15, requests: { [gpu]: 8 } },
    { name: "whole", priority: 10, required: "rack", pods: 16, requests: { [gpu]: 8 } },
    { name: "wide", priority: 5, required: "block", pods: 64, requests: { [gpu]: 8 } },
    ...Array.from({ length: smallGangs }, (_, i) => ({ name: `small-${i}`, ...small })),
  ];
  const levels = ["block", "rack"].map((name) => ({ name, key: name }));
  return { topologies: [{ name: "network", levels }], nodes, running, gangs };
}

/**
 * Has `text` in every kind of name that the page shows.
 * @param {string} text
 */
export function namedAfter(text) {
  const level = `level${text}`;
  const resource = `resource${text}`;
  const nodes = [0, 1, 2, 3].map((i) => ({
    name: i === 0 ? text : `node${i}${text}`,
    labels: { [`key${text}`]: `domain${i >> 1}${text}`, row: "w" },
    allocatable: { [resource]: 1 },
    taints: [{ key: `taint${text}`, value: text, effect: "PreferNoSchedule" }],
  }));
  const requests = { [resource]: 1 };
  const pair = { topology: `topology${text}`, required: level, pods: 2, requests };
  return {
    topologies: [
      { name: `topology${text}`, levels: [{ name: level, key: `key${text}` }] },
      { name: "other", levels: [{ name: "row", key: "row" }] },
    ],
    nodes,
    running: [
      { name: `victim${text}`, node: text, gang: `job${text}`, requests },
      { name: "keeper", node: nodes[2].name, priority: 9, requests },
      { name: `stray${text}`, node: "gone", requests },
    ],
    gangs: [
      { name: `placed${text}`, priority: 5, preempt: true, ...pair },
      { name: `pending${text}`, ...pair },
    ],
  };
}

/**
 * One rack of four idle nodes with 8 GPUs each. One is held, one is tainted for repair, and one has
 * only its accelerator's own taint. The gangs fit nowhere, and `mechanic` tolerates the repair.
 */
export function closedRoom() {
  /** @type {(name: string, ...keys: string[]) => object} */
  const node = (name, ...keys) => ({
    name,
    labels: { rack: "r1" },
    allocatable: { [gpu]: 8 },
    taints: keys.map((key) => ({ key, effect: "NoSchedule" })),
  });
  const tooLarge = { pods: 9, requests: { [gpu]: 8 } };
  return {
    topologies: [{ name: "network", levels: [{ name: "rack", key: "rack" }] }],
    nodes: [node("open"), node("kept"), node("broken", "repair"), node("usual", gpu)],
    running: [{ name: "agent", node: "open" }],
    holds: [{ gang: "other", nodes: ["kept"], until: "2030-01-01T00:00:00Z" }],
    gangs: [
      { name: "plain", ...tooLarge },
      { name: "mechanic", ...tooLarge, tolerations: [{ key: "repair", operator: "Exists" }] },
    ],
  };
}
