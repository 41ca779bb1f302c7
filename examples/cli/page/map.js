// Draws domains as nested boxes and nodes as tiles, and moves among the tiles.

/** @type {Record<Mark, {glyph: string, words: string}>} */
const markSigns = {
  new: { glyph: "+", words: "new pods" },
  victim: { glyph: "×", words: "victims" },
  source: { glyph: "↑", words: "pods move away" },
  destination: { glyph: "↓", words: "pods move here" },
  miss: { glyph: "≈", words: "near miss" },
  held: { glyph: "H", words: "held" },
};

/**
 * @typedef {object} Box
 * @property {HTMLElement} element
 * @property {HTMLElement} note
 * @property {string} level empty for a box of nodes that lack a label
 * @property {string} path
 * @property {number[]} nodes at any depth
 */

class ClusterMap {
  #element = byId("map", HTMLElement);
  #mainResources = run.nodes.map(mainResource);
  #shortNames = shortNames(run.nodes.map(({ name }) => name));
  /** By node. */
  #tiles = run.nodes.map((node, index) => {
    const tile = make("button", "tile");
    tile.dataset.name = node.name;
    tile.dataset.shortName = this.#shortNames[index];
    tile.value = String(index);
    tile.tabIndex = -1;
    return tile;
  });
  #routes = new RouteLayer(this.#tiles);
  /** How each tile was last painted, so that only those that change are touched. */
  #looks = run.nodes.map(() => "");
  /** @type {Box[]} */
  #boxes = [];
  /** By level and path. @type {Map<string, Box>} */
  #boxesByName = new Map();
  /** Those in the boxes of near misses. @type {Set<number>} */
  #missedNodes = new Set();
  /** The nodes as they are drawn. @type {number[]} */
  #order = [];
  /** @type {HTMLButtonElement | undefined} */
  #tabStop;
  /** @type {HTMLButtonElement | undefined} */
  #current;

  /** @param {(node: number) => void} onChoose */
  constructor(onChoose) {
    const longest = this.#shortNames.reduce((most, name) => Math.max(most, name.length), 0);
    this.#element.style.setProperty("--name-length", String(longest));
    // Safari does not focus a button that is clicked.
    for (const type of ["click", "focusin"]) {
      this.#element.addEventListener(type, ({ target }) => {
        const tile = target instanceof Element ? target.closest("button") : null;
        if (tile) onChoose(Number(tile.value));
      });
    }
    this.#element.addEventListener("keydown", (event) => this.#onKey(event));
    new ResizeObserver(() => this.#routes.draw()).observe(this.#element);
  }

  /** Call `paint` next. @param {Level[]} levels */
  layOut(levels) {
    this.#boxes = [];
    this.#order = [];
    this.#element.replaceChildren(this.#contents(domainTree(levels), levels), this.#routes.element);
    this.#boxesByName = new Map(this.#boxes.map((box) => [JSON.stringify([box.level, box.path]), box]));
  }

  /** @type {(domain: Domain, levels: Level[]) => HTMLElement} */
  #contents(domain, levels) {
    if (domain.children.length === 0) return this.#tileGroup(domain.nodes);
    const group = make("div", "domains");
    for (const child of domain.children) {
      const level = levels[child.depth - 1].name;
      const box = this.#box(`${level} ${child.value}`, level, child.path, () => this.#contents(child, levels));
      box.classList.toggle("outer", child.children.length > 0);
      group.append(box);
    }
    if (domain.nodes.length > 0) {
      const box = this.#box(`no ${levels[domain.depth].name}`, "", "", () => this.#tileGroup(domain.nodes));
      box.classList.add("unlabelled");
      group.append(box);
    }
    return group;
  }

  /** @type {(title: string, level: string, path: string, fill: () => HTMLElement) => HTMLElement} */
  #box(title, level, path, fill) {
    const first = this.#order.length;
    const note = make("span", "");
    const heading = make("div", "heading", make("strong", "", title), note);
    const element = make("div", "domain", heading, fill());
    element.setAttribute("role", "group");
    element.setAttribute("aria-label", title);
    this.#boxes.push({ element, note, level, path, nodes: this.#order.slice(first) });
    return element;
  }

  /** @type {(nodes: number[]) => HTMLElement} */
  #tileGroup(nodes) {
    const group = make("div", "tiles");
    group.style.setProperty("--side", String(Math.ceil(Math.sqrt(nodes.length))));
    for (const node of nodes) {
      group.append(this.#tiles[node]);
      this.#order.push(node);
    }
    return group;
  }

  /**
   * @param {NodeState[]} scene
   * @param {NearMiss[]} misses
   * @param {number | null} resource null for each node's main one
   */
  paint(scene, misses, resource) {
    const missed = new Set(misses.map((miss) => this.#boxOf(miss)));
    this.#missedNodes = new Set([...missed].flatMap((box) => box?.nodes ?? []));
    const gauges = this.#mainResources.map((main) => resource ?? main);
    scene.forEach((state, node) => this.#paintTile(node, state, gauges[node]));
    for (const box of this.#boxes) {
      box.element.classList.toggle("miss", missed.has(box));
      const note = ClusterMap.#freeText(box.nodes, scene, gauges);
      if (box.note.textContent !== note) box.note.textContent = note;
    }
  }

  /** None if its domain is a host, or is of another topology. @param {NearMiss} miss */
  #boxOf({ level, domain, nodes }) {
    const box = this.#boxesByName.get(JSON.stringify([level, domain]));
    return nodes.every((node) => box?.nodes.includes(node)) ? box : undefined;
  }

  /** A round's near miss names no nodes, so its whole domain stands in. @param {NearMiss} miss */
  nodesAt(miss) {
    return miss.nodes.length === 0 ? (this.#boxOf(miss)?.nodes ?? []) : miss.nodes;
  }

  /** Returns the domains of the topology that is drawn. */
  domains() {
    return this.#boxes.filter(({ level }) => level !== "").map(({ level, path, nodes }) => ({ level, path, nodes }));
  }

  /** @type {(node: number, state: NodeState, resource: number) => void} */
  #paintTile(node, state, resource) {
    const { total, kept, after } = roomOf(state, resource);
    const marks = marksOf(state);
    const look = [resource, kept, after, marks, state.tainted].join();
    if (look === this.#looks[node]) return;
    this.#looks[node] = look;

    const tile = this.#tiles[node];
    for (const mark of Object.keys(markSigns)) tile.classList.remove(mark);
    tile.classList.add(...marks);
    tile.classList.toggle("cordoned", state.node.cordoned === true);
    tile.classList.toggle("tainted", state.tainted);
    tile.classList.toggle("plain", !acceleratorRanks[this.#mainResources[node]]);
    tile.replaceChildren(...marks.map((mark) => make("b", mark, markSigns[mark].glyph)));
    tile.style.setProperty("--kept", `${total && (100 * kept) / total}%`);
    tile.style.setProperty("--filled", `${total && (100 * after) / total}%`);
    const words = marks.map((mark) => markSigns[mark].words);
    if (state.node.cordoned) words.push("cordoned");
    if (state.tainted) words.push("tainted");
    if (isUnlimited(state.node, resource)) {
      words.unshift(`${count(after, "pod")}, no limit`);
    } else if (total > 0) {
      words.unshift(`${quantity(resource, after)} of ${quantity(resource, total)} ${shortName(resource)}`);
    }
    tile.title = [state.node.name, ...words].join(", ");
    tile.setAttribute("aria-label", tile.title);
  }

  /**
   * What is free of the nodes' likeliest accelerator.
   * @type {(nodes: number[], scene: NodeState[], gauges: number[]) => string}
   */
  static #freeText(nodes, scene, gauges) {
    const resource = nodes
      .map((node) => gauges[node])
      .reduce((best, each) => (best < 0 || acceleratorRanks[each] > acceleratorRanks[best] ? each : best));
    return resource < 0 ? "" : idleRoomText(nodes.map((node) => scene[node]), resource);
  }

  /**
   * Dims the nodes that are not found, and with `keep` hides the boxes that have none to keep.
   * @param {Set<number> | null} found
   * @param {((node: number) => boolean) | null} keep
   */
  filter(found, keep) {
    this.#element.classList.toggle("searching", found !== null);
    const isFlat = this.#boxes.length === 0;
    this.#tiles.forEach((tile, node) => {
      tile.classList.toggle("found", found?.has(node) ?? false);
      tile.hidden = isFlat && keep !== null && !keep(node);
    });
    for (const { element, nodes } of this.#boxes) {
      element.hidden = keep !== null && !nodes.some((node) => keep(node) || this.#missedNodes.has(node));
    }
    if (!this.#tabStop || this.#tabStop.closest("[hidden]")) this.#moveTabStop(this.#shownTiles()[0]);
    this.#routes.draw();
  }

  /** @param {Route[]} routes */
  showRoutes(routes) {
    this.#routes.show(routes);
  }

  /** @param {boolean} named */
  showNames(named) {
    this.#element.classList.toggle("named", named);
    this.#routes.draw();
  }

  /** @param {number} node */
  choose(node) {
    this.#current?.removeAttribute("aria-current");
    this.#current = this.#tiles[node];
    this.#current.setAttribute("aria-current", "true");
    if (!this.#current.closest("[hidden]")) this.#moveTabStop(this.#current);
  }

  /** Scrolls the map, and never the page, to the first of them as they are drawn. @param {number[]} nodes */
  reveal(nodes) {
    const wanted = new Set(nodes);
    const first = this.#order.find((node) => wanted.has(node));
    if (first === undefined || this.#tiles[first].closest("[hidden]")) return;
    const tile = this.#tiles[first].getBoundingClientRect();
    const map = this.#element.getBoundingClientRect();
    this.#element.scrollTop += (tile.top + tile.bottom - map.top - map.bottom) / 2;
  }

  /** The map is one stop for Tab. @param {HTMLButtonElement | undefined} tile */
  #moveTabStop(tile) {
    if (this.#tabStop) this.#tabStop.tabIndex = -1;
    this.#tabStop = tile;
    if (tile) tile.tabIndex = 0;
  }

  #shownTiles() {
    return this.#order.map((node) => this.#tiles[node]).filter((tile) => !tile.closest("[hidden]"));
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const tiles = this.#shownTiles();
    const at = tiles.findIndex((tile) => tile === event.target);
    if (at < 0) return;
    /** @type {(tile: HTMLElement) => boolean} */
    const isElsewhere = (tile) => tile.parentElement !== tiles[at].parentElement;
    const targets = new Map([
      ["ArrowLeft", tiles[at - 1]],
      ["ArrowRight", tiles[at + 1]],
      ["ArrowUp", tiles.slice(0, at).findLast(isElsewhere)],
      ["ArrowDown", tiles.slice(at).find(isElsewhere)],
      ["Home", tiles[0]],
      ["End", tiles.at(-1)],
    ]);
    if (!targets.has(event.key)) return;
    event.preventDefault();
    targets.get(event.key)?.focus();
  }
}
