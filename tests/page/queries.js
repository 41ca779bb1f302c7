// Reads and works the page.

/** @typedef {import("./harness.js").Page} Page */

/** The names of the nodes whose tiles match. @type {(page: Page, selector: string) => Promise<string[]>} */
export const tiles = (page, selector) =>
  page.$$eval(`#map .tile${selector}`, (all) => all.map((tile) => tile.dataset.name ?? "").sort());

/** @type {(page: Page, selector: string) => Promise<string[]>} */
export const texts = (page, selector) => page.$$eval(selector, (all) => all.map((each) => each.textContent ?? ""));

/** @type {(page: Page) => Promise<number>} */
export const elements = (page) => page.evaluate(() => document.querySelectorAll("*").length);

/** @type {(page: Page, name: string) => Promise<void>} */
export const chooseGang = (page, name) => page.locator(".gang > button > strong").getByText(name, { exact: true }).click();

/** Whether the element lies within the part of its pane that shows. @type {(page: Page, selector: string) => Promise<boolean>} */
export const isInView = (page, selector) =>
  page.$eval(selector, (element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });
