// The list of gangs, with what each got or why it got nothing.

/** A gang's entry names no more victims than this. Each node's details have the rest. */
const listedVictims = 8;

/** @type {(gang: Gang) => string} */
function outcomeText(gang) {
  if (gang.verdict !== "placed") return gang.message;
  const pods = gang.changes.reduce((sum, change) => sum + newPods(change), 0);
  const victims = gang.changes.flatMap((change) => change.victims);
  const short = gang.lacking - pods + victims.filter(({ reason }) => reason === "Moved").length;
  return [
    `${count(pods, "pod")} on ${count(gang.changes.filter(newPods).length, "node")}`,
    gang.pool && ` in pool ${gang.pool}`,
    gang.guest ? ", as a guest" : "",
    short > 0 ? `, ${short} short of its full size` : "",
  ].join("");
}

/**
 * @param {Gang} gang
 * @param {(nodes: number[]) => void} show
 * @returns {HTMLElement[]}
 */
function gangFacts(gang, show) {
  /** @type {(text: string, nodes: number[]) => HTMLElement} */
  const link = (text, nodes) => {
    const button = make("button", "link", text);
    button.addEventListener("click", () => show(nodes));
    return button;
  };
  const victims = gang.changes.flatMap(({ node, victims }) => victims.map(({ pod }) => ({ pod, node })));
  /** @type {(HTMLElement | string)[]} */
  const victimItems = victims
    .slice(0, listedVictims)
    .map(({ pod, node }) => link(`${pod} on ${run.nodes[node].name}`, [node]));
  if (victims.length > listedVictims) victimItems.push(`and ${victims.length - listedVictims} more`);
  const held = heldNodes(gang);
  const grade = `${gang.optimal ? "optimal" : "not proved optimal"}, score ${gang.score.toFixed(2)}`;
  return [
    make("p", "", outcomeText(gang)),
    make("p", "quiet", gang.verdict === "placed" ? grade : gang.reason),
    ...headedList(`Evicts ${count(victims.length, "pod")}`, victimItems),
    ...headedList("Near misses", gang.misses.map((miss) => link(missText(miss), miss.nodes))),
    ...headedList("Any one of these makes it fit", gang.remedies),
    ...headedList("Holds", held.length > 0 ? [link(`${count(held.length, "node")} until ${gang.hold?.until}`, held)] : []),
    ...headedList("Ignored", gang.ignored),
  ];
}

/** @type {(outlines: Outline[]) => HTMLElement} */
const outlineList = (outlines) =>
  make("ul", "", ...outlines.map(({ text, children }) => make("li", "", text, outlineList(children))));

class GangList {
  /** @type {Map<Gang | null, HTMLElement>} */
  #buttons = new Map();

  /** @param {(gang: Gang | null, nodes?: number[]) => void} onChoose null stands for all gangs */
  constructor(onChoose) {
    const list = byId("gangs", HTMLElement);
    for (const gang of run.gangs.length > 0 ? [null, ...run.gangs] : []) {
      const button = make("button", "", make("strong", "", gang ? gang.name : "All gangs"));
      button.addEventListener("click", () => onChoose(gang));
      this.#buttons.set(gang, button);
      if (gang) button.append(make("span", `verdict ${gang.verdict}`, gang.verdict));
      const facts = gang ? gangFacts(gang, (nodes) => onChoose(gang, nodes)) : [];
      list.append(make("section", "gang", button, ...facts));
    }
    for (const { text, children } of run.capacities) {
      list.append(make("section", "note", make("strong", "", text), outlineList(children)));
    }
    if (list.childElementCount === 0) list.append(make("p", "note", "No gang lacks pods."));
    if (run.warnings.length > 0) {
      list.append(make("section", "note", ...headedList("Warnings", run.warnings)));
    }
  }

  /** @param {Gang | null} chosen */
  choose(chosen) {
    for (const [gang, button] of this.#buttons) {
      button.setAttribute("aria-pressed", String(gang === chosen));
    }
  }
}
