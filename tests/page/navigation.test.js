// Finding one's way around the page: searches, the keyboard, history and small windows.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { inputFile, launch, sample, visit } from "./harness.js";
import { largeCluster } from "./inputs.js";
import { chooseGang, isInView, texts, tiles } from "./queries.js";

describe("moving around the page", () => {
  /** @type {import("playwright-core").Browser} */
  let browser;
  before(async () => (browser = await launch()));
  after(() => browser?.close());
  const busy = sample("busy.yaml");

  it("names a gang's rack among 5,000 nodes, and finds it by that name", () =>
    visit(browser, ["plan", inputFile(largeCluster(0))], async (page, plans) => {
      const [headline] = await texts(page, ".gang > p");
      const rack = headline.match(/^placed 15 pods in (rack \S+)/)?.[1] ?? assert.fail(headline);
      await page.fill("#search", rack);
      const found = await tiles(page, ".found");
      assert.ok(plans[0].pods?.every(({ node }) => found.includes(node)));
      await page.fill("#search", "b9/r20");
      assert.deepEqual(await texts(page, "#matches, #details h2"), ["1 of 1", "node-4928"]);
      assert.equal((await tiles(page, ".found")).length, 16);
      assert.ok(await isInView(page, "#map [aria-current]"));
    }));

  it("keeps a slash in the search for gangs", () => {
    const gangs = Array.from({ length: 12 }, (_, i) => ({ name: `team/job-${i}`, pods: 1 }));
    return visit(browser, ["plan", inputFile({ nodes: [{ name: "n" }], gangs })], async (page) => {
      await page.focus("#gang-search");
      await page.keyboard.type("team/job-7");
      assert.deepEqual(await texts(page, ".gang > button > strong"), ["All gangs", "team/job-7"]);
      assert.equal(await page.inputValue("#search"), "");
    });
  });

  it("shows the parts in which long names differ", () => {
    const stem = "gke-research-production-europe-west4";
    const expected = new Map([
      [`${stem}-a3-megagpu-reserved-pool-5f1c2d3e-x7k2`, "gke-…a3-…x7k2"],
      [`${stem}-a3-megagpu-reserved-pool-5f1c2d3e-q9z1`, "gke-…a3-…q9z1"],
      [`${stem}-a4-megagpu-reserved-pool-5f1c2d3e-x7k2`, "gke-…a4-…"],
      ["ip-10-0-1-23.us-west-2.compute.internal", "ip-…23.…"],
      ["ip-10-0-1-24.us-west-2.compute.internal", "ip-…24.…"],
    ]);
    const nodes = [...expected.keys()].map((name) => ({ name }));
    return visit(browser, ["plan", inputFile({ nodes })], async (page) => {
      for (const [name, short] of expected) {
        const tile = page.getByRole("button", { name });
        assert.equal(await tile.evaluate((each) => getComputedStyle(each, "::before").content), `"${short}"`);
      }
    });
  });

  it("keeps the map in the Tab order when the chosen node is hidden", () =>
    visit(browser, ["plan", busy], async (page) => {
      await page.click("#map [data-name='cpu-3']");
      await page.check("#only-marked");
      await chooseGang(page, "serve");
      await page.locator("nav button").last().focus();
      await page.keyboard.press("Tab");
      assert.deepEqual(await tiles(page, ":focus"), ["gpu-a2-1"]);
    }));

  it("has controls that agree with the map after Back", () =>
    visit(browser, ["plan", busy], async (page) => {
      await page.check("#only-marked");
      await page.uncheck("#names");
      await page.selectOption("#resource", "cpu");
      await page.goto("about:blank");
      await page.goBack();
      // The browser restores controls in a task of its own, after the page has loaded.
      await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
      assert.equal(await page.isChecked("#only-marked"), (await tiles(page, ":is([hidden] *)")).length > 0);
      assert.equal(await page.isChecked("#names"), (await page.locator("#map.named").count()) > 0);
      const title = await page.getAttribute("#map [data-name='gpu-a2-1']", "title");
      assert.equal((await page.inputValue("#resource")) === "cpu", title?.includes(" cpu"));
    }));

  for (const width of [880, 400]) {
    it(`keeps a gang's explanation in view at ${width} px`, () =>
      visit(browser, ["plan", busy], async (page) => {
        await page.setViewportSize({ width, height: 700 });
        await chooseGang(page, "pretrain");
        const link = page.getByRole("button", { name: "rack b/r2 holds" });
        await link.click();
        assert.equal(await page.evaluate(() => scrollY), 0);
        assert.ok(await isInView(page, "nav :focus"));
        assert.ok(await isInView(page, "#map [aria-current]"));
        assert.ok(await isInView(page, "#details h2"));
      }));
  }
});
