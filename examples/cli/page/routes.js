// Draws an arrow over the map from each moved pod's source to its destination.

/** More arrows than this would hide the map, so then only those of one step are drawn. */
const mostRoutes = 48;

class RouteLayer {
  element = RouteLayer.#shape("svg", { id: "routes", "aria-hidden": "true" });
  /** @type {Route[]} */
  #routes = [];
  #tiles;

  /** @param {HTMLElement[]} tiles by node */
  constructor(tiles) {
    this.#tiles = tiles;
  }

  /** Equal routes share one arrow, and a pod that stays on its node has none. @param {Route[]} routes */
  show(routes) {
    const distinct = new Map(routes.filter(([from, to]) => from !== to).map((route) => [route.join(), route]));
    this.#routes = [...distinct.values()];
    this.draw();
  }

  /** Call it again whenever tiles may have shifted. */
  draw() {
    const shown = this.#routes.filter((route) => route.every((node) => !this.#tiles[node].closest("[hidden]")));
    this.element.replaceChildren(...shown.map(([from, to]) => this.#arrow(this.#tiles[from], this.#tiles[to])));
  }

  /** It bends down, away from the headings. @type {(from: HTMLElement, to: HTMLElement) => Element} */
  #arrow(from, to) {
    const [start, end] = [this.#centreOf(from), this.#centreOf(to)];
    const [across, down] = [end.x - start.x, end.y - start.y];
    const bend = (across < 0 ? 1 : -1) * Math.min(0.3, 50 / Math.hypot(across, down));
    const via = { x: start.x + across / 2 + down * bend, y: start.y + down / 2 - across * bend };
    const degrees = (Math.atan2(end.y - via.y, end.x - via.x) * 180) / Math.PI;
    const arrow = RouteLayer.#shape("g", {});
    arrow.append(
      RouteLayer.#shape("path", { d: `M${start.x} ${start.y}Q${via.x} ${via.y} ${end.x} ${end.y}` }),
      RouteLayer.#shape("circle", { cx: start.x, cy: start.y, r: 3 }),
      RouteLayer.#shape("polygon", { points: "3,0 -7,-4.5 -7,4.5", transform: `translate(${end.x} ${end.y}) rotate(${degrees})` }),
    );
    return arrow;
  }

  /** @param {HTMLElement} tile */
  #centreOf(tile) {
    const origin = this.element.getBoundingClientRect();
    const { x, y, width, height } = tile.getBoundingClientRect();
    return { x: x + width / 2 - origin.x, y: y + height / 2 - origin.y };
  }

  /** @type {(tag: string, attributes: Record<string, string | number>) => Element} */
  static #shape(tag, attributes) {
    const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
    return shape;
  }
}
