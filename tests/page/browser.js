// Exports pages, and drives them in the headless browser that PAGE_BROWSER names: chromium or firefox.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";

import puppeteer from "puppeteer-core";

export const isFirefox = process.env.PAGE_BROWSER === "firefox";
export const fixtures = new URL("../fixtures/", import.meta.url);
export const scratch = mkdtempSync(join(tmpdir(), "attnscope-page-"));

const program = (name) => process.env[name.toUpperCase()] ?? execFileSync("which", [name]).toString().trim();
// Neither browser can look a host up. Without a screen, neither would believe that it has a mouse.
const firefox = { "network.dns.disabled": true, "ui.primaryPointerCapabilities": 6, "ui.systemUsesDarkTheme": 0 };
const chromium = ["--no-sandbox", "--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND", "--blink-settings=primaryHoverType=2"];
const browser = await puppeteer.launch({
  timeout: 120_000,
  ...(isFirefox ? { browser: "firefox", executablePath: program("firefox"), extraPrefsFirefox: firefox } : { executablePath: program("chromium"), args: chromium }),
});
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

export function write(name, contents) {
  writeFileSync(join(scratch, name), contents);
  return join(scratch, name);
}

const run = (flags, output) => execFileSync(process.env.ATTNSCOPE, ["export", ...flags, "-o", output], { cwd: fixtures, stdio: "pipe" });

/** Exports a page, and returns its path. */
export function pageOf(name, ...flags) {
  run(flags, join(scratch, name));
  return join(scratch, name);
}

/** Exports a page, and the same attention as JSON. */
export function exported(name, ...flags) {
  return { file: pageOf(name, ...flags), ...JSON.parse(run(flags, "-")) };
}

/** One tab, whose selectors reach into the last attnscope element of its document. */
class Tab {
  constructor(page) {
    this.page = page;
  }

  /** What `read` gives for each element that matches. It runs in the browser. */
  all(selector, read) {
    const root = `[...document.querySelectorAll(".attnscope")].at(-1).shadowRoot`;
    return this.page.evaluate(`[...${root}.querySelectorAll(${JSON.stringify(selector)})].map(${read})`);
  }

  async one(selector, read) {
    const found = await this.all(selector, read);
    assert.ok(found.length > 0, `nothing matches ${selector}`);
    return found[0];
  }

  texts = (selector) => this.all(selector, (it) => it.textContent);
  text = (selector) => this.one(selector, (it) => it.textContent);
  box = (selector) => this.one(selector, (it) => it.getBoundingClientRect().toJSON());
  shows = (selector) => this.one(selector, (it) => it.checkVisibility());

  /** A point at these shares of an element's width and height, once it is on the screen. */
  async point(selector, [across, down] = [0.5, 0.5]) {
    const { x, y, width, height } = await this.one(selector, (it) => {
      it.scrollIntoView({ block: "nearest" });
      return it.getBoundingClientRect().toJSON();
    });
    assert.ok(width > 0, `${selector} is not shown`);
    return [Math.round(x + across * width), Math.round(y + down * height)];
  }

  click = async (selector, at) => this.page.mouse.click(...(await this.point(selector, at)));
  hover = async (selector, at) => this.page.mouse.move(...(await this.point(selector, at)));

  /** A browser may send the click some time after the finger has lifted. */
  async tap(selector) {
    const point = await this.point(selector);
    await this.page.evaluate(() => void (window.tapped = new Promise((done) => addEventListener("click", () => done(), { once: true }))));
    await this.page.touchscreen.tap(...point);
    await this.page.evaluate(() => window.tapped);
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** Fails unless the page reads so. `weight` is a number, or the word that stands for one. */
  async reads(head, tokens, weight) {
    const [reading, name] = await this.texts(".reading, .stage h2");
    const [, names, number] = reading.match(/(.*?) (\S+)( \(hidden\))?$/);
    assert.deepEqual([name, names], [head, tokens]);
    assert.ok(typeof weight === "string" ? number === weight : Math.abs(number - weight) < 6e-4, `${number} for ${weight}`);
  }
}

// The tab that Firefox starts with never gets the focus.
const page = await browser.newPage();
await page.bringToFront();
let [faults, visits] = [[], 0];
page.on("request", (request) => request.isNavigationRequest() || request.url().startsWith("data:") || faults.push(request.url()));
page.on("pageerror", (error) => faults.push(error.message));

/** Runs `drive` on a file, which may neither throw nor ask for another. */
export async function visit(file, { isPhone = false, hash = "" }, drive) {
  const phone = { width: 360, height: 740, ...(isFirefox ? {} : { hasTouch: true, isMobile: true }) };
  await page.setViewport(isPhone ? phone : { width: 1200, height: 1000 });
  await page.mouse.move(0, 0);
  faults = [];
  // Each visit has an address of its own, or a browser would keep the document.
  await page.goto(`${pathToFileURL(file).href}?${visits++}${hash}`);
  await drive(new Tab(page), page);
  assert.deepEqual(faults, []);
}
