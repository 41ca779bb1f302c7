// The page shows where each step of a move plan starts and ends.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { gangfit, inputFile, launch, sample, visit } from "./harness.js";
import { chooseGang, isInView, texts, tiles } from "./queries.js";

/**
 * Each arrow as "from>to", by the tiles that lie under its two ends.
 * @type {(page: import("./harness.js").Page) => Promise<string[]>}
 */
const arrows = (page) =>
  page.$$eval("#routes > g", (all) => {
    const boxes = [...document.querySelectorAll("#map .tile")].map((tile) => ({ tile, box: tile.getBoundingClientRect() }));
    /** @param {Element} end */
    const nodeUnder = (end) => {
      const { x, y, width, height } = end.getBoundingClientRect();
      const [across, down] = [x + width / 2, y + height / 2];
      const under = boxes.find(({ box }) => across > box.left && across < box.right && down > box.top && down < box.bottom);
      return under?.tile.getAttribute("data-name");
    };
    return all.map((arrow) => [...arrow.querySelectorAll("circle, polygon")].map(nodeUnder).join(">")).sort();
  });

/** Each job has to leave a node of its own for the one that its selector names. @param {string[]} jobs */
const drain = (jobs) => ({
  nodes: jobs.flatMap((_, i) => [
    { name: `old-${i}`, allocatable: { gpu: 1 } },
    { name: `new-${i}`, labels: { for: String(i) }, allocatable: { gpu: 1 } },
  ]),
  running: jobs.map((gang, i) => ({ name: `${gang}-0`, node: `old-${i}`, gang })),
  gangs: jobs.map((name, i) => ({ name, pods: 1, requests: { gpu: 1 }, nodeSelector: { for: String(i) }, moves: "whole" })),
  goal: { empty: jobs.map((_, i) => `old-${i}`) },
});

describe("the page of a move plan", () => {
  /** @type {import("playwright-core").Browser} */
  let browser;
  before(async () => (browser = await launch()));
  after(() => browser?.close());
  const chain = sample("moves.yaml");

  it("marks every source and destination, and joins them", () =>
    visit(browser, ["move", chain], async (page) => {
      assert.deepEqual(await tiles(page, ".source"), ["a1", "a2", "b1"]);
      assert.deepEqual(await tiles(page, ".destination"), ["b1", "b2", "c1"]);
      assert.deepEqual(await tiles(page, ".new"), ["a1", "a2"]);
      const all = ["a1>b1", "a2>b2", "b1>c1"];
      assert.deepEqual(await arrows(page), all);
      await page.uncheck("#names");
      assert.deepEqual(await arrows(page), all);
      await page.check("#names");
      await page.setViewportSize({ width: 420, height: 900 });
      await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
      assert.deepEqual(await arrows(page), all);
    }));

  it("shows one step, and the cluster after it", () =>
    visit(browser, ["move", chain], async (page) => {
      await chooseGang(page, "step 1, job web");
      assert.deepEqual([await tiles(page, ".source"), await tiles(page, ".destination")], [["b1"], ["c1"]]);
      assert.deepEqual(await arrows(page), ["b1>c1"]);
      assert.deepEqual(await texts(page, ".heading > span"), ["8 gpu free", "8 gpu free", "0 gpu free"]);
      await chooseGang(page, "step 2, job tune");
      assert.deepEqual(await arrows(page), ["a1>b1", "a2>b2"]);
      assert.deepEqual(await texts(page, ".heading > span"), ["16 gpu free", "0 gpu free", "0 gpu free"]);
      await page.getByRole("button", { name: "tune-1 from a2 to b2" }).click();
      assert.deepEqual(await arrows(page), ["a2>b2"]);
      await chooseGang(page, "All steps");
      await page.click("#map [data-name='b1']");
      assert.match(await page.innerText("#details"), /web-0 to c1, in step 1, job web[^]*tune-0 from a1, in step 2, job tune/);
    }));

  it("has the text's lines for the goal and the free domains, with or without a plan", async () => {
    for (const flags of [[], ["--empty", "c1"]]) {
      await visit(browser, ["move", chain, ...flags], async (page) => {
        const printed = gangfit("move", chain, ...flags).stdout;
        const shown = await texts(page, "#moves .line");
        assert.equal(shown.length, flags.length === 0 ? 4 : 5);
        for (const line of shown) assert.ok(printed.includes(`${line}\n`), line);
      });
    }
  });

  it("draws the steps of a remedy", () =>
    visit(browser, ["explain", chain], async (page) => {
      assert.deepEqual(await arrows(page), []);
      await page.getByRole("button", { name: "nothing is lost" }).click();
      assert.deepEqual(await arrows(page), ["a1>b1", "a2>b2", "b1>c1"]);
      await page.getByRole("button", { name: "step 1, job web: web-0 from b1 to c1" }).click();
      assert.deepEqual(await arrows(page), ["b1>c1"]);
      assert.deepEqual(await tiles(page, ".found"), ["b1", "c1"]);
    }));

  it("finds one job among 200 steps, and shows its name as text", () => {
    const odd = "</script><img src=x>";
    const jobs = [...Array.from({ length: 199 }, (_, i) => `job-${i}`), odd];
    return visit(browser, ["move", inputFile(drain(jobs))], async (page) => {
      assert.deepEqual(await texts(page, "#summary"), ["400 nodes, 200 steps"]);
      assert.equal((await tiles(page, ".source")).length, 200);
      assert.deepEqual(await arrows(page), []);
      await page.fill("#gang-search", "<img");
      await page.getByRole("button", { name: `job ${odd}` }).click();
      assert.deepEqual(await arrows(page), ["old-199>new-199"]);
      assert.ok(await isInView(page, "#map [data-name='new-199']"));
    });
  });
});
