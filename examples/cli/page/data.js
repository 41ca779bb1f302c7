// What page.cc sends. The scripts are joined into one module, in the order of Embed.cmake.
// Names are never keys of objects, so "__proto__" is a name like any other.

/** @typedef {[resource: number, amount: number][]} Amounts cpu is in thousandths */
/** @typedef {{name: string, key: string}} Level */
/** @typedef {{name: string, levels: Level[]}} Topology the levels above the node, broadest first */
/** @typedef {{gang: string, nodes: number[], until: string}} Hold */
/** @typedef {[from: number, to: number]} Route the nodes of a moved pod */

/**
 * @typedef {object} Outline a line of the command's text, with the lines below it
 * @property {string} text
 * @property {Outline[]} [children]
 * @property {number[]} [nodes] that the line is about
 * @property {Route[]} [routes] of the pods that the line moves
 * @property {string} [series] what it is one of, as in "rack"
 */

/**
 * @typedef {object} ClusterNode
 * @property {string} name
 * @property {Amounts} total
 * @property {Amounts} used before any plan
 * @property {number[]} labels only those that a topology or a gang reads
 * @property {number[]} [taints]
 * @property {boolean} [cordoned]
 * @property {boolean} [limitsPods]
 * @property {string} [pool]
 */

/**
 * @typedef {object} Change what one plan, or one step of moves, does to one node
 * @property {number} node
 * @property {{path: string, pods: number}[]} groups the new pods
 * @property {string[]} victims a line for each
 * @property {string[]} [departures] a line for each pod that moves away
 * @property {string[]} [arrivals] a line for each pod that moves here
 * @property {Amounts} added
 * @property {Amounts} freed
 */

/**
 * @typedef {object} NearMiss
 * @property {string} level
 * @property {string} domain
 * @property {string} text
 * @property {number[]} nodes none in a round
 */

/**
 * @typedef {object} Gang or a step of moves, which also has a turn
 * @property {string} name
 * @property {string} [verdict] none for a step
 * @property {Outline} outline
 * @property {number} barringTaints the one of `taintSets` that none of its pods tolerates
 * @property {string} topology empty for the first
 * @property {Change[]} changes
 * @property {NearMiss[]} misses
 * @property {Hold} [hold]
 */

/**
 * @typedef {object} Run elsewhere, nodes, resources, labels and taints are indexes into these
 * @property {ClusterNode[]} nodes
 * @property {string[]} resources
 * @property {[key: string, value: string][]} labels
 * @property {string[]} taints
 * @property {number[][]} taintSets
 * @property {number} barringTaints the one of `taintSets` that bars a pod with only its accelerator's toleration
 * @property {number[]} wanted the resources that gangs request
 * @property {Topology[]} topologies
 * @property {Outline[]} moves after `move`: the goal, and the free domains
 * @property {Gang[]} steps in order, and all before the gangs
 * @property {Gang[]} gangs in the order in which they were placed
 * @property {Hold[]} holds those of the input
 * @property {Outline[]} capacities
 * @property {Outline[]} pools after a round
 * @property {string[]} warnings
 */

/** @type {Run} */
const run = JSON.parse(document.getElementById("data")?.textContent ?? "");

const turns = [...run.steps, ...run.gangs];

/** @type {(amounts: Amounts, resource: number) => number} */
const amountOf = (amounts, resource) => amounts.find(([each]) => each === resource)?.[1] ?? 0;

/** @type {(change: Change) => number} */
const newPods = (change) => change.groups.reduce((sum, group) => sum + group.pods, 0);
