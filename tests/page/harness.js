// Runs the command and opens its page. GANGFIT and CHROMIUM are the paths of the two programs.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

/**
 * @typedef {object} Plan an entry of `gangs` in the output of --json
 * @property {string} name
 * @property {string} verdict
 * @property {{node: string}[]} [pods]
 * @property {{pod: string, node: string}[]} [evictions]
 * @property {{level: string, domain: string, nodes: string[]}[]} [nearMisses]
 * @property {{level: string, domain: string}} [blocker]
 */

/** @type {(name: string) => string} */
const setting = (name) => process.env[name] || assert.fail(`set ${name}, or run make test-page`);

export const scratch = mkdtempSync(join(tmpdir(), "gangfit-page-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));
let files = 0;

/** @type {(name: string) => string} */
export const sample = (name) => fileURLToPath(new URL(`../../examples/samples/${name}`, import.meta.url));

/** Writes a scenario and returns its path. @type {(scenario: object) => string} */
export function inputFile(scenario) {
  const path = join(scratch, `${++files}.json`);
  writeFileSync(path, JSON.stringify({ format: "gangfit/v1", ...scenario }));
  return path;
}

/** @param {...string} args */
export function gangfit(...args) {
  const result = spawnSync(setting("GANGFIT"), args, { encoding: "utf8", maxBuffer: 1 << 28 });
  assert.ifError(result.error);
  return result;
}

/** Unless told otherwise, Chromium calls its maker's hosts. */
export const launch = () =>
  chromium.launch({
    executablePath: setting("CHROMIUM"),
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"],
  });

/**
 * Gives `look` the page of a command and the plans that the same run printed. Fails if the page
 * asks for anything but itself, logs anything, throws or opens a dialog.
 * @param {import("playwright-core").Browser} browser
 * @param {string[]} args
 * @param {(page: Page, plans: Plan[]) => Promise<unknown>} look
 */
export async function visit(browser, args, look) {
  const path = join(scratch, `${++files}.html`);
  const { status, stdout, stderr } = gangfit(...args, "--json", "--html", path);
  assert.ok(status === 0 || status === 1, stderr);
  const url = pathToFileURL(path).href;
  const page = await browser.newPage({ offline: true, viewport: { width: 1280, height: 720 } });
  /** @type {string[]} */
  const faults = [];
  page.on("request", (request) => request.url() === url || faults.push(`request: ${request.url()}`));
  page.on("console", (message) => faults.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => faults.push(`exception: ${error.stack}`));
  page.on("dialog", (dialog) => {
    faults.push(`dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  try {
    await page.goto(url);
    assert.deepEqual(faults, []);
    await look(page, JSON.parse(stdout).gangs ?? []);
    assert.deepEqual(faults, []);
  } finally {
    await page.close();
  }
}
