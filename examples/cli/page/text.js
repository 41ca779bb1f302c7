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
 * A heading and a list, or nothing if there are no items.
 * @type {(heading: string, items: (Node | string)[]) => HTMLElement[]}
 */
function headedList(heading, items) {
  const list = make("ul", "");
  for (const item of items) list.append(make("li", "", item));
  return items.length > 0 ? [make("h3", "", heading), list] : [];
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

/** @type {(miss: NearMiss) => string} */
const missText = (miss) =>
  `${miss.level} ${miss.domain} holds ${miss.fitting} of ${count(miss.needed, "pod")}`;
