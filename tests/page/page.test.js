import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { gangfit, inputFile, launch, sample, scratch, visit } from "./harness.js";
import { largeCluster, namedAfter } from "./inputs.js";
import { chooseGang, elements, isInView, texts, tiles } from "./queries.js";

/** @typedef {import("./harness.js").Page} Page */
/** @typedef {import("./harness.js").Plan} Plan */

/** @type {(names: string[]) => string[]} */
const distinct = (names) => [...new Set(names)].sort();

/** The paths of the boxes that are marked as near misses. @type {(page: Page) => Promise<string[]>} */
const missedDomains = (page) =>
  page.$$eval(".domain.miss", (boxes) => {
    /** @type {(box: Element | null | undefined) => string[]} */
    const path = (box) =>
      box ? [...path(box.parentElement?.closest(".domain")), box.ariaLabel?.replace(/^\S+ /, "") ?? ""] : [];
    return boxes.map((box) => path(box).join("/")).sort();
  });

/** @type {(page: Page, plans: Plan[]) => Promise<void>} */
async function assertMarks(page, plans) {
  const misses = plans.flatMap((plan) => plan.nearMisses ?? []);
  assert.deepEqual(await tiles(page, ".new"), distinct(plans.flatMap((plan) => plan.pods ?? []).map(({ node }) => node)));
  assert.deepEqual(await tiles(page, ".victim"), distinct(plans.flatMap((plan) => plan.evictions ?? []).map(({ node }) => node)));
  assert.deepEqual(await tiles(page, ".miss"), distinct(misses.flatMap(({ nodes }) => nodes)));
  assert.deepEqual(await missedDomains(page), distinct(misses.map(({ domain }) => domain)));
}

describe("the page", () => {
  /** @type {import("playwright-core").Browser} */
  let browser;
  before(async () => (browser = await launch()));
  after(() => browser?.close());
  const busy = sample("busy.yaml");

  for (const [command, ...files] of [
    ["explain", "busy.yaml"],
    ["explain", "volcano.yaml"],
    ["explain", "lifetime.yaml"],
    ["plan", "preempt.yaml"],
    ["plan", "sharing.yaml"],
    ["plan", "cluster.yaml", "prefill-decode.yaml"],
    ["round", "pools.yaml"],
  ]) {
    it(`marks what --json says for ${command} ${files.join(" ")}`, () =>
      visit(browser, [command, ...files.map(sample)], async (page, plans) => {
        assert.ok(plans.length > 0);
        assert.deepEqual(await texts(page, ".verdict"), plans.map(({ verdict }) => verdict));
        await assertMarks(page, plans);
        for (const plan of plans) {
          await chooseGang(page, plan.name);
          await assertMarks(page, [plan]);
        }
      }));
  }

  it("nests hosts in racks and blocks, and shows a node's room at each turn", () =>
    visit(browser, ["plan", busy], async (page) => {
      assert.deepEqual(await texts(page, "#summary"), ["27 nodes, 2 of 3 gangs placed"]);
      const rack = '[aria-label="block b"] [aria-label="rack r1"] *';
      assert.deepEqual(await tiles(page, `:is(${rack})`), ["gpu-b1-1", "gpu-b1-2", "gpu-b1-3", "gpu-b1-4"]);
      assert.deepEqual(await tiles(page, ':is([aria-label="no block"] *)'), ["cpu-1", "cpu-2", "cpu-3"]);
      assert.deepEqual(await tiles(page, ".cordoned"), ["gpu-b1-4"]);
      const gpus = "#details tr:has([title='nvidia.com/gpu']) td";
      await page.getByRole("button", { name: "sweep-0 on gpu-a2-2" }).click();
      assert.deepEqual(await texts(page, "#details h2"), ["gpu-a2-2"]);
      assert.deepEqual(await texts(page, gpus), ["4", "8", "8"]);
      await chooseGang(page, "pretrain");
      assert.deepEqual(await texts(page, gpus), ["8", "8", "8"]);
      assert.deepEqual(await tiles(page, ".miss"), ["gpu-a3-4", "gpu-b1-1", "gpu-b1-2", "gpu-b1-3", "gpu-b2-3", "gpu-b2-4"]);
    }));

  it("marks the domain of a round's blocker", () =>
    visit(browser, ["round", busy], async (page, plans) => {
      const domains = plans.flatMap(({ blocker }) => blocker?.domain ?? []);
      assert.deepEqual(domains, ["b/r1"]);
      assert.deepEqual(await missedDomains(page), domains);
    }));

  it("marks held nodes", () =>
    visit(browser, ["plan", sample("lifetime.yaml")], async (page) => {
      await chooseGang(page, "large");
      assert.deepEqual(await tiles(page, ".held"), ["c1", "c2", "c3"]);
    }));

  it("lists capacity, and marks nothing", () => {
    const args = ["capacity", "--pod", "nvidia.com/gpu=8", "--pods", "2", sample("volcano.yaml")];
    return visit(browser, args, async (page) => {
      const [shown] = await texts(page, "#capacities");
      for (const line of gangfit(...args).stdout.trim().split("\n")) {
        assert.ok(shown.includes(line.replace(/^[ │├└─]*/, "")), line);
      }
      await assertMarks(page, []);
    });
  });

  it("draws an input with no nodes and no gangs", () =>
    visit(browser, ["plan", inputFile({})], async (page) => {
      assert.deepEqual(await texts(page, "#summary"), ["0 nodes"]);
      assert.ok((await texts(page, "#warnings li")).includes("the input has no nodes"));
    }));

  it("redraws by another topology", () =>
    visit(browser, ["plan", inputFile(namedAfter("a"))], async (page) => {
      await page.selectOption("#topology", "other");
      assert.deepEqual(await texts(page, ".heading > strong"), ["row w"]);
      await chooseGang(page, "placeda");
      assert.deepEqual(await texts(page, ".heading > strong"), ["levela domain0a", "levela domain1a"]);
    }));

  it("works by keyboard", () =>
    visit(browser, ["plan", busy], async (page) => {
      await page.locator("#map [tabindex='0']").focus();
      for (const [key, node] of [["ArrowRight", "gpu-a1-2"], ["ArrowDown", "gpu-a2-1"], ["End", "cpu-3"]]) {
        await page.keyboard.press(key);
        assert.deepEqual(await texts(page, "#details h2"), [node]);
      }
      await page.keyboard.type("/B3\n");
      assert.deepEqual(await texts(page, "#matches, #details h2"), ["2 of 4", "gpu-b3-2"]);
    }));

  for (const text of [
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "<!--<script>",
    "a\u2028b\u2029c&amp;\\u003c'${x}@DATA@é😀",
    "__proto__",
  ]) {
    it(`keeps ${encodeURI(text)} as text`, () =>
      visit(browser, ["explain", inputFile(namedAfter(text))], async (page, plans) => {
        assert.deepEqual(await texts(page, ".gang > button > strong"), ["All gangs", `placed${text}`, `pending${text}`]);
        assert.deepEqual(await tiles(page, ".victim"), [text]);
        assert.deepEqual(await tiles(page, ".miss"), plans[1].nearMisses?.[0].nodes);
        await page.locator("#map .victim.tile").click();
        assert.deepEqual(await texts(page, "#details h2"), [text]);
        for (const [selector, expected] of [
          [".domain.miss strong", `level${text} domain1${text}`],
          ["#topology", `topology${text}`],
          ["#resource", `resource${text}`],
          ["#details", `victim${text} of job job${text}, for placed${text}`],
          ["#gangs", `job job${text}: 1 pod`],
          ["#details", `taint${text}=${text}`],
          ["#details", `key${text}=domain0${text}`],
          ["#warnings", `stray${text}`],
        ]) {
          assert.ok((await texts(page, selector))[0].includes(expected), `${selector} lacks ${expected}`);
        }
        assert.equal(await page.locator("script").count(), 2);
        assert.equal(await page.locator("img, [onerror]").count(), 0);
      }));
  }

  it("stays usable at 5,000 nodes and 1,000 gangs", () =>
    visit(browser, ["explain", inputFile(largeCluster(997))], async (page, plans) => {
      assert.equal((await tiles(page, "")).length, 5000);
      assert.ok(plans[0].evictions?.length && plans[1].nearMisses?.length);
      await assertMarks(page, plans);
      // A tile a node, a few elements a rack, and a batch of gangs.
      assert.ok((await elements(page)) < 9000);
      assert.ok(await page.$eval("#map", (map) => map.scrollWidth <= map.clientWidth));

      await page.fill("#search", "node-499");
      assert.deepEqual(await texts(page, "#matches, #details h2"), ["1 of 11", "node-499"]);
      await page.press("#search", "Shift+Enter");
      assert.deepEqual(await texts(page, "#matches, #details h2"), ["11 of 11", "node-4999"]);
      assert.ok(await isInView(page, "#map [aria-current]"));
      await page.click("#map [data-name='node-4990']");
      assert.deepEqual(await texts(page, "#details h2"), ["node-4990"]);
      await page.fill("#search", "");

      await chooseGang(page, "urgent");
      await assertMarks(page, [plans[0]]);
      assert.ok(await isInView(page, "#map .tile.victim"));
      await page.check("#only-marked");
      assert.equal((await tiles(page, ":not([hidden] *)")).length, 16);

      await page.click("#gangs > .more");
      assert.equal((await texts(page, ".gang")).length, 200);
      await page.fill("#gang-search", "infeasible");
      assert.deepEqual(await texts(page, ".gang > button > strong"), ["All gangs", "whole"]);
      await page.fill("#gang-search", "small-996");
      await chooseGang(page, "small-996");
      await assertMarks(page, plans.filter(({ name }) => name === "small-996"));
    }));
});

describe("--html", () => {
  const input = inputFile(namedAfter("a"));

  for (const [what, path, status, why] of /** @type {const} */ ([
    ["a missing folder", join(scratch, "missing", "page.html"), 2, "No such file or directory"],
    ["a folder", scratch, 2, "Is a directory"],
    ["standard output", "-", 2, "standard output has the report, so name a file"],
    ["an input", input, 2, "it is an input"],
    ["a full disk", "/dev/full", 3, "No space left on device"],
  ])) {
    it(`refuses ${what}`, { skip: status === 3 && !existsSync(path) }, () => {
      const before = readFileSync(input);
      const result = gangfit("plan", "--html", path, input);
      assert.deepEqual([result.status, result.stdout], [status, ""]);
      assert.ok(result.stderr.endsWith(`gangfit: --html: cannot write ${path}: ${why}\n`), result.stderr);
      assert.deepEqual(readFileSync(input), before);
    });
  }

  it("changes no output, and writes the same page each time", () => {
    const busy = sample("busy.yaml");
    const [first, second] = ["first.html", "second.html"].map((name) => {
      const path = join(scratch, name);
      assert.equal(gangfit("plan", "--html", path, busy).stdout, gangfit("plan", busy).stdout);
      return readFileSync(path);
    });
    assert.deepEqual(first, second);
  });
});
