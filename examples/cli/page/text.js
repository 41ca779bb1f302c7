// Makes elements and words. Strings enter the document as text nodes, never as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
function byId(id, kind) {
  const element = document.getElementById(id);
  if (element instanceof kind) return element;
  throw new Error(`the page has no ${kind.name} "${id}"`);
}

/**
 * Fills `parent` with the first `batch` items and a button that adds as many again, so that no
 * list makes the document large unless the reader asks.
 * @template Item
 * @param {HTMLElement} parent
 * @param {Item[]} items
 * @param {number} batch
 * @param {(item: Item) => HTMLElement} draw
 * @param {number} first how many to start with, if not a whole batch
 */
function fillInBatches(parent, items, batch, draw, first = batch) {
  const more = make("button", "link more");
  let drawn = 0;
  const add = () => {
    more.before(...items.slice(drawn, (drawn += drawn === 0 ? first : batch)).map((item) => draw(item)));
    more.textContent = `and ${numbers.format(items.length - drawn)} more`;
    if (drawn >= items.length) more.remove();
  };
  more.addEventListener("click", add);
  parent.replaceChildren(more);
  add();
}

/** A heading and a list, or nothing if there are no lines. @type {(heading: string, lines: string[]) => HTMLElement[]} */
function headedList(heading, lines) {
  if (lines.length === 0) return [];
  const list = make("ul", "");
  fillInBatches(list, lines, 10, (line) => make("li", "", line));
  return [make("h3", "", heading), list];
}

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });

/** @type {(number: number, noun: string) => string} */
const count = (number, noun) => `${numbers.format(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @type {(resource: number, amount: number) => string} */
function quantity(resource, amount) {
  const name = run.resources[resource];
  if (name === "cpu") return numbers.format(amount / 1000);
  if (!/^(memory$|ephemeral-storage$|hugepages-)/.test(name)) return numbers.format(amount);
  const units = ["", "Ki", "Mi", "Gi", "Ti"];
  let unit = 0;
  for (; amount >= 1024 && unit + 1 < units.length; ++unit) amount /= 1024;
  return `${Math.round(amount * 10) / 10}${units[unit]}`;
}

/** As "gpu" for "nvidia.com/gpu". @type {(resource: number) => string} */
const shortName = (resource) => run.resources[resource].replace(/^.*\//, "");
