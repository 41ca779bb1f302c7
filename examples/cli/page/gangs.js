// The list of gangs, with what each got or why it got nothing.

/** @typedef {{nodes: number[]} | NearMiss} Place where a link leads */

const gangBatch = 100;
/** A longer list gets a search field. */
const unsearchedGangs = 10;

/** What follows from the reasons that are no lack of room. */
const reasonNotes = new Map([
  ["WaitingForRoom", "it evicts no more while it waits for their room"],
  ["InvalidGang", "it was not tried, and gets no pods until it is corrected"],
]);

/** @type {(gang: Gang) => string} */
const reasonText = ({ reason }) => (reasonNotes.has(reason) ? `${reason}: ${reasonNotes.get(reason)}` : reason);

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
    gang.needsReleasing ? ", on the room of pods that are already leaving" : "",
    short > 0 ? `, ${short} short of its full size` : "",
  ].join("");
}

/**
 * @param {Gang} gang
 * @param {(place: Place) => void} show
 * @returns {HTMLElement[]}
 */
function gangFacts(gang, show) {
  /** @type {(text: string, place: Place) => HTMLElement} */
  const link = (text, place) => {
    const button = make("button", "link", text);
    button.addEventListener("click", () => show(place));
    return button;
  };
  const victims = gang.changes.flatMap(({ node, victims }) => victims.map(({ pod }) => ({ pod, node })));
  const held = heldNodes(gang);
  const grade = `${gang.optimal ? "optimal" : "not proved optimal"}, score ${gang.score.toFixed(2)}`;
  return [
    make("p", "", outcomeText(gang)),
    make("p", "quiet", gang.verdict === "placed" ? grade : reasonText(gang)),
    ...headedList(`Evicts ${count(victims.length, "pod")}`, victims, ({ pod, node }) =>
      link(`${pod} on ${run.nodes[node].name}`, { nodes: [node] }),
    ),
    ...headedList("Near misses", gang.misses, (miss) => link(missText(miss), miss)),
    ...headedList("Any one of these makes it fit", gang.remedies),
    ...headedList("Holds", held.length > 0 ? [held] : [], (nodes) =>
      link(`${count(nodes.length, "node")} until ${gang.hold?.until}`, { nodes }),
    ),
    ...headedList("Ignored", gang.ignored),
  ];
}

/** @type {(outlines: Outline[]) => HTMLElement} */
const outlineList = (outlines) =>
  make("ul", "", ...outlines.map(({ text, children }) => make("li", "", text, outlineList(children))));

class GangList {
  #list = byId("gangs", HTMLElement);
  /** Those that are drawn. @type {Map<Gang | null, HTMLElement>} */
  #buttons = new Map();
  /** @type {Gang | null} */
  #chosen = null;
  #onChoose;

  /** @param {(gang: Gang | null, place?: Place) => void} onChoose null stands for all gangs */
  constructor(onChoose) {
    this.#onChoose = onChoose;
    const search = byId("gang-search", HTMLInputElement);
    search.hidden = run.gangs.length <= unsearchedGangs;
    search.addEventListener("input", () => this.#draw(search.value.trim().toLowerCase()));
    if (run.gangs.length > 0) this.#draw("");
    fillInBatches(byId("capacities", HTMLElement), run.capacities, gangBatch, ({ text, children }) =>
      make("section", "note", make("strong", "", text), outlineList(children)),
    );
    if (run.gangs.length + run.capacities.length === 0) {
      this.#list.append(make("p", "note", "No gang lacks pods."));
    }
    byId("warnings", HTMLElement).append(...headedList("Warnings", run.warnings));
  }

  /** @param {string} query part of a name, or a verdict */
  #draw(query) {
    const gangs = run.gangs.filter(({ name, verdict }) => verdict === query || name.toLowerCase().includes(query));
    this.#buttons.clear();
    fillInBatches(this.#list, [null, ...gangs], gangBatch, (gang) => this.#entry(gang));
    if (gangs.length === 0) this.#list.append(make("p", "note", "No gang matches."));
  }

  /** @param {Gang | null} gang */
  #entry(gang) {
    const button = make("button", "", make("strong", "", gang ? gang.name : "All gangs"));
    button.setAttribute("aria-pressed", String(gang === this.#chosen));
    button.addEventListener("click", () => this.#onChoose(gang));
    this.#buttons.set(gang, button);
    if (gang) button.append(make("span", `verdict ${gang.verdict}`, gang.verdict));
    const facts = gang ? gangFacts(gang, (place) => this.#onChoose(gang, place)) : [];
    return make("section", "gang", button, ...facts);
  }

  /** @param {Gang | null} gang */
  choose(gang) {
    this.#buttons.get(this.#chosen)?.setAttribute("aria-pressed", "false");
    this.#buttons.get(gang)?.setAttribute("aria-pressed", "true");
    this.#chosen = gang;
  }
}
