// Keeps what the reader has chosen, and ties the controls to the map, the list and the details.

/** Up to this many nodes, tiles start out wide enough for names. */
const namedNodes = 128;

/** @typedef {{names: string[], nodes: number[]}} Match what a search finds, by its names in lower case */

class Page {
  #topology = byId("topology", HTMLSelectElement);
  #resource = byId("resource", HTMLSelectElement);
  #onlyMarked = byId("only-marked", HTMLInputElement);
  #search = byId("search", HTMLInputElement);
  #map = new ClusterMap((node) => this.#chooseNode(node));
  #gangs = new GangList((gang, line) => this.#chooseGang(gang, line));
  /** @type {NodeState[]} */
  #scene = [];
  /** @type {NearMiss[]} */
  #misses = [];
  /** @type {number | null} */
  #node = null;
  /** The nodes of the link that was last followed. @type {number[] | null} */
  #linked = null;
  /** Each is a node, or the nodes of a domain. @type {Match[]} */
  #matches = [];
  #match = 0;

  constructor() {
    const placed = run.gangs.filter((gang) => gang.verdict === "placed").length;
    const tally = run.gangs.length > 0 ? `, ${numbers.format(placed)} of ${count(run.gangs.length, "gang")} placed` : "";
    const steps = run.steps.length > 0 ? `, ${count(run.steps.length, "step")}` : "";
    byId("summary", HTMLElement).textContent = count(run.nodes.length, "node") + steps + tally;
    for (const mark of document.querySelectorAll("#legend .of-moves")) mark.toggleAttribute("hidden", steps === "");
    for (const { name } of run.topologies) this.#topology.append(make("option", "", name));
    this.#topology.parentElement?.toggleAttribute("hidden", run.topologies.length < 2);
    for (const name of run.resources) this.#resource.append(make("option", "", name));
    const names = byId("names", HTMLInputElement);
    names.checked = run.nodes.length <= namedNodes;
    this.#map.showNames(names.checked);
    names.addEventListener("change", () => this.#map.showNames(names.checked));
    this.#listen();
    this.#layOut(Page.#topologyOf(run.gangs[0]));
    this.#chooseGang(null);
  }

  /** @type {(gang: Gang | undefined) => number} */
  static #topologyOf(gang) {
    return Math.max(0, run.topologies.findIndex(({ name }) => name === gang?.topology));
  }

  /** @param {Gang | null} gang */
  static #captionOf(gang) {
    if (gang) return gang.verdict ? `The cluster after the turn of ${gang.name}` : `The cluster after ${gang.name}`;
    if (run.steps.length > 0) return "The cluster after the whole plan";
    return run.gangs.length > 0 ? "The cluster after every plan" : "The cluster as it is";
  }

  /** Without a line, they are those of all the steps. @type {(line?: Outline) => Route[]} */
  static #routesOf(line) {
    if (line) return line.routes ?? [];
    const routes = run.steps.flatMap(({ outline }) => outline.routes ?? []);
    return routes.length > mostRoutes ? [] : routes;
  }

  #listen() {
    this.#topology.addEventListener("change", () => {
      this.#layOut(this.#topology.selectedIndex);
      this.#paint();
      this.#find();
    });
    this.#resource.addEventListener("change", () => this.#paint());
    this.#onlyMarked.addEventListener("change", () => this.#filter());
    this.#search.addEventListener("input", () => this.#find());
    this.#search.addEventListener("keydown", ({ key, shiftKey }) => {
      if (key === "Enter") this.#showMatch(this.#match + (shiftKey ? -1 : 1));
    });
    document.addEventListener("keydown", (event) => {
      const isTyping = event.target instanceof HTMLInputElement && event.target.type === "search";
      if (event.key !== "/" || isTyping) return;
      event.preventDefault();
      this.#search.focus();
      this.#search.select();
    });
  }

  /** @param {number} topology */
  #layOut(topology) {
    this.#topology.selectedIndex = topology;
    this.#map.layOut(run.topologies.at(topology)?.levels ?? []);
  }

  #paint() {
    const resource = this.#resource.selectedIndex - 1;
    this.#map.paint(this.#scene, this.#misses, resource < 0 ? null : resource);
    this.#filter();
  }

  #filter() {
    const searched = this.#search.value.trim() === "" ? null : this.#matches.flatMap(({ nodes }) => nodes);
    const nodes = this.#linked ?? searched;
    const found = nodes && new Set(nodes);
    /** @type {(node: number) => boolean} */
    const keep = (node) => marksOf(this.#scene[node]).length > 0 || (found?.has(node) ?? false);
    this.#map.filter(found, this.#onlyMarked.checked ? keep : null);
  }

  /**
   * @param {Gang | null} gang null for all
   * @param {Outline} [line] whose nodes to go to, if not to the first that the gang marks
   */
  #chooseGang(gang, line) {
    const nodes = line?.nodes;
    this.#linked = nodes ?? null;
    this.#scene = sceneOf(gang);
    this.#misses = gang ? gang.misses : run.gangs.flatMap(({ misses }) => misses);
    this.#gangs.choose(gang);
    const topology = gang?.verdict ? Page.#topologyOf(gang) : this.#topology.selectedIndex;
    if (run.topologies.length > 1 && topology !== this.#topology.selectedIndex) this.#layOut(topology);
    this.#paint();
    this.#map.showRoutes(Page.#routesOf(line ?? gang?.outline));
    byId("caption", HTMLElement).textContent = Page.#captionOf(gang);
    const node = nodes?.[0] ?? this.#node;
    if (node !== null) this.#chooseNode(node);
    if (!gang) return this.#map.reveal(nodes ?? []);
    const marked = [...gang.changes.map((change) => change.node), ...heldNodes(gang)];
    this.#map.reveal(nodes ?? (gang.misses.length > 0 ? this.#map.nodesAt(gang.misses[0]) : marked));
  }

  /** @param {number} node */
  #chooseNode(node) {
    this.#node = node;
    this.#map.choose(node);
    showDetails(this.#scene[node]);
  }

  /** Any part of a node's or a domain's name matches, in any case. A whole name comes first. */
  #find() {
    const query = this.#search.value.trim().toLowerCase();
    const nodes = nodesByName.map((node) => ({ names: [run.nodes[node].name.toLowerCase()], nodes: [node] }));
    const domains = this.#map.domains().map(({ level, path, nodes }) => {
      const value = path.slice(path.lastIndexOf("/") + 1);
      const names = [path, value].flatMap((name) => [name, `${level} ${name}`]);
      return { names: names.map((name) => name.toLowerCase()), nodes };
    });
    this.#matches = [...nodes, ...domains].filter(({ names }) => query && names.some((name) => name.includes(query)));
    this.#linked = null;
    this.#filter();
    byId("matches", HTMLElement).textContent = query === "" ? "" : "no match";
    this.#showMatch(Math.max(0, this.#matches.findIndex(({ names }) => names.includes(query))));
  }

  /** @param {number} match wraps around */
  #showMatch(match) {
    const { length } = this.#matches;
    if (length === 0) return;
    this.#match = (match + length) % length;
    byId("matches", HTMLElement).textContent = `${this.#match + 1} of ${length}`;
    const { nodes } = this.#matches[this.#match];
    this.#chooseNode(nodes[0]);
    this.#map.reveal(nodes);
  }
}

new Page();
