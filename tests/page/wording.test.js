// The page says what the text says.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { gangfit, inputFile, launch, sample, visit } from "./harness.js";
import { closedRoom } from "./inputs.js";
import { chooseGang, texts, tiles } from "./queries.js";

describe("the page's words", () => {
  /** @type {import("playwright-core").Browser} */
  let browser;
  before(async () => (browser = await launch()));
  after(() => browser?.close());

  for (const [command, file, sign] of [
    ["round", "pools.yaml", "2 pods on borrowed nodes"],
    ["round", "pools.yaml", "queue research: has"],
    ["explain", "fragmented.yaml", "1 node with the taint example.com/repair"],
    ["explain", "volcano.yaml", "then it gets 4 pods in rack spine/rack-b"],
    ["explain", "preempt.yaml", "job sweep: 2 pods"],
    ["explain", "lifetime.yaml", "restarts 1 pod of its own"],
    ["explain", "split-node.yaml", "pod 1 with gpu3..gpu5"],
  ]) {
    it(`has every line of ${command} ${file}, such as "${sign}"`, () =>
      visit(browser, [command, sample(file)], async (page, plans) => {
        const printed = gangfit(command, sample(file)).stdout.split("\n").filter(Boolean);
        const shown = await texts(page, "nav .line");
        assert.equal(shown.length, printed.length);
        printed.forEach((line, i) => {
          const plan = plans.find(({ name }) => line.startsWith(`${name}: `));
          if (plan && plan.verdict !== "placed") assert.match(shown[i], /^[a-z]+( [a-z,]+)+$/);
          else assert.equal(shown[i], line.slice(plan ? plan.name.length + 2 : 0).replace(/^[ │├└─]*/, ""));
        });
        assert.ok(shown.some((line) => line.includes(sign)));
      }));
  }

  it("has words in place of reason codes", () =>
    visit(browser, ["plan", sample("busy.yaml")], async (page) => {
      await page.click("#map [data-name='gpu-a2-2']");
      const shown = await page.innerText("body");
      assert.match(shown, /sweep-0, for serve: it has a lower priority/);
      assert.match(shown, /its topology rules leave no room/);
      assert.doesNotMatch(shown, /LowerPriority|NoDomainFits/);
    }));

  it("shows where a remedy's pods and victims are", () =>
    visit(browser, ["explain", sample("volcano.yaml")], async (page) => {
      await page.getByRole("button", { name: "then it gets 4 pods in rack spine/rack-b" }).click();
      assert.deepEqual(await tiles(page, ".found"), ["b1", "b2", "b3", "b4"]);
      await page.getByRole("button", { name: "lab/notebook-1 on b2" }).click();
      assert.deepEqual(await texts(page, "#details h2"), ["b2"]);
      await chooseGang(page, "All gangs");
      assert.deepEqual(await tiles(page, ".found"), []);
    }));

  it("counts held and tainted room apart from free room", () =>
    visit(browser, ["plan", inputFile(closedRoom())], async (page) => {
      for (const gang of ["All gangs", "plain"]) {
        await chooseGang(page, gang);
        const isAll = gang === "All gangs";
        assert.deepEqual(await tiles(page, ".tainted"), isAll ? ["broken"] : ["broken", "usual"]);
        assert.deepEqual(await texts(page, ".heading > span"), [
          isAll ? "16 gpu free, 8 held, 8 tainted" : "8 gpu free, 8 held, 16 tainted",
        ]);
      }
      await chooseGang(page, "mechanic");
      assert.deepEqual(await tiles(page, ".tainted"), ["usual"]);
    }));

  it("tells no limit on pods from no room for them", async () => {
    for (const [limit, expected] of [[{}, "no limit on pods"], [{ pods: 0 }, "0 pods free"], [{ pods: 5 }, "4 pods free"]]) {
      const nodes = [{ name: "open", labels: { rack: "r1" }, allocatable: limit }];
      await visit(browser, ["plan", inputFile({ ...closedRoom(), nodes, holds: [] })], async (page) => {
        await page.selectOption("#resource", "pods");
        assert.deepEqual(await texts(page, ".heading > span"), [expected]);
      });
    }
  });
});
