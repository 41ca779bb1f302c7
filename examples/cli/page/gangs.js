// The list of gangs, with what each got or why it got nothing. The steps of moves come before them.

const gangBatch = 100;
/** A longer list gets a search field. */
const unsearchedGangs = 10;

class GangList {
  #list = byId("gangs", HTMLElement);
  /** Those that are drawn. @type {Map<Gang | null, HTMLElement>} */
  #buttons = new Map();
  /** @type {Gang | null} */
  #chosen = null;
  #onChoose;

  /** @param {(gang: Gang | null, line?: Outline) => void} onChoose null stands for all gangs */
  constructor(onChoose) {
    this.#onChoose = onChoose;
    const search = byId("gang-search", HTMLInputElement);
    search.hidden = turns.length <= unsearchedGangs;
    search.addEventListener("input", () => this.#draw(search.value.trim().toLowerCase()));
    if (run.steps.length > 0) {
      search.placeholder = "Find a job";
      search.setAttribute("aria-label", search.placeholder);
    }
    if (turns.length > 0) this.#draw("");
    byId("moves", HTMLElement).append(...run.moves.map((note) => outlineNote(note, (line) => onChoose(null, line))));
    fillInBatches(byId("capacities", HTMLElement), run.capacities, gangBatch, outlineNote);
    fillInBatches(byId("pools", HTMLElement), run.pools, gangBatch, outlineNote);
    if (run.gangs.length + run.capacities.length + run.moves.length === 0) {
      this.#list.append(make("p", "note", "No gang lacks pods."));
    }
    byId("warnings", HTMLElement).append(...headedList("Warnings", run.warnings));
  }

  /** @param {string} query part of a name, or a verdict */
  #draw(query) {
    const gangs = turns.filter(({ name, verdict }) => verdict === query || name.toLowerCase().includes(query));
    this.#buttons.clear();
    fillInBatches(this.#list, [null, ...gangs], gangBatch, (gang) => this.#entry(gang));
    if (gangs.length === 0) this.#list.append(make("p", "note", "No gang matches."));
  }

  /** @param {Gang | null} gang */
  #entry(gang) {
    const all = run.steps.length > 0 ? "All steps" : "All gangs";
    const button = make("button", "", make("strong", "", gang ? gang.name : all));
    button.setAttribute("aria-pressed", String(gang === this.#chosen));
    button.addEventListener("click", () => this.#onChoose(gang));
    this.#buttons.set(gang, button);
    if (!gang) return make("section", "gang", button);
    if (gang.verdict) button.append(make("span", `verdict ${gang.verdict}`, gang.verdict));
    const { text, children = [] } = gang.outline;
    const lists = outlineLists(children, (line) => this.#onChoose(gang, line));
    return make("section", "gang", button, make("p", "line", text), ...lists);
  }

  /** @param {Gang | null} gang */
  choose(gang) {
    this.#buttons.get(this.#chosen)?.setAttribute("aria-pressed", "false");
    this.#buttons.get(gang)?.setAttribute("aria-pressed", "true");
    this.#chosen = gang;
  }
}
