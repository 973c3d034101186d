// Drives exported pages in headless Chromium. tui/tests/cli/page.rs runs this, and names the binary.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const scratch = mkdtempSync(join(tmpdir(), "attnscope-page-"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

function write(name, contents) {
  writeFileSync(join(scratch, name), contents);
  return join(scratch, name);
}

/** Exports a page, and the same attention as JSON. */
function exported(name, ...flags) {
  const run = (output) => {
    const options = { cwd: new URL("../fixtures", import.meta.url), stdio: "pipe" };
    return execFileSync(process.env.ATTNSCOPE, ["export", ...flags, "-o", output], options);
  };
  run(join(scratch, name));
  return { file: join(scratch, name), ...JSON.parse(run("-")) };
}

/** Runs `drive` on a file, which may neither throw nor ask for another. */
async function visit(file, options, drive) {
  const page = await browser.newPage({ offline: true, ...options });
  const [url, faults] = [pathToFileURL(file).href, []];
  page.on("request", (request) => request.url() === url || faults.push(request.url()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && !options.isNotebook && faults.push(message.text()));
  await page.goto(url);
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  await drive(page);
  assert.deepEqual(faults, []);
  await page.close();
}

async function assertReads(page, head, tokens, weight) {
  assert.equal(await page.locator(".map h2").textContent(), head);
  const [, names, number] = (await page.locator(".reading").textContent()).match(/(.*) (\S+)$/);
  assert.equal(names, tokens);
  assert.ok(weight === "masked" ? number === weight : Math.abs(number - weight) < 6e-4, `${number} for ${weight}`);
}

const gpt2 = exported("gpt2.html", "-m", "./gpt2", "a cat.", "--layer=0", "--head=1");

test("keys, hovers and clicks read the weights that the JSON holds", () =>
  visit(gpt2.file, {}, async (page) => {
    const { attention } = gpt2;
    assert.equal(await page.locator(".sheet button").count(), 4);
    for (const key of ["ArrowDown", "ArrowLeft", "ArrowLeft", "ArrowRight", "]"]) await page.keyboard.press(key);
    await assertReads(page, "Layer 1, head 1", ". → cat", attention[1][1][2][1]);

    const canvas = page.locator(".plot canvas");
    const cell = (await canvas.boundingBox()).width / 3;
    await canvas.hover({ position: { x: 0.5 * cell, y: 1.5 * cell } });
    await assertReads(page, "Layer 1, head 1", "cat → a", attention[1][1][1][0]);
    await canvas.hover({ position: { x: 2.5 * cell, y: 1.5 * cell } });
    await assertReads(page, "Layer 1, head 1", "cat → .", "masked");
    await page.getByTitle("Layer 0, head 0").click();
    await assertReads(page, "Layer 0, head 0", ". → cat", attention[0][0][2][1]);
  }));

test("the map and the sentence give most weight the deepest colour, in light and in dark", async () => {
  for (const [colorScheme, deepest] of [["light", [74, 26, 110]], ["dark", [253, 226, 168]]]) {
    await visit(gpt2.file, { colorScheme }, async (page) => {
      // The first token gives itself a weight of 1.
      await page.locator(".sentence span").first().hover();
      const tint = await page.locator(".sentence span").first().evaluate((word) => word.style.backgroundColor);
      assert.equal(tint, `rgb(${deepest.join(", ")})`);
      const pixel = await page.locator(".plot canvas").evaluate((it) => [...it.getContext("2d").getImageData(8, 8, 1, 1).data]);
      assert.deepEqual(pixel, [...deepest, 255]);
      await page.keyboard.press("d");
      assert.equal(await page.locator("main.dark").count(), colorScheme === "light" ? 1 : 0);
    });
  }
});

test("tokens stay text", () => {
  const tokens = ["</script><script>window.ran=1</script>", "<!--<script>", "<img/src=x/onerror=window.ran=1>", "&amp;\"'`${1}"];
  const model = "</title><b>";
  const attention = tokens.map(() => [0.1, 0.2, 0.3, 0.4]);
  const { file } = exported("markup.html", "--tensors", write("markup.json", JSON.stringify({ model, tokens, attention })));
  return visit(file, {}, async (page) => {
    for (const labels of [".sentence span", ".rows span", ".columns span"]) {
      assert.deepEqual(await page.locator(labels).allTextContents(), tokens);
    }
    assert.equal(await page.title(), `Attention in ${model}`);
    assert.equal(await page.evaluate(() => window.ran), undefined);
  });
});

test("144 heads on 30 tokens take under 1 MB, and work by touch at a phone's width", () => {
  const list = (length, item) => Array.from({ length }, (_, index) => item(index));
  const head = (back) => list(30, (query) => list(30, (key) => Number(key === (query + 30 - back) % 30)));
  const contents = { tokens: list(30, (at) => `word${at}`), attention: list(12, () => list(12, head)) };
  const { file } = exported("large.html", "--tensors", write("large.json", JSON.stringify(contents)));
  assert.ok(statSync(file).size < 1e6);
  return visit(file, { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true }, async (page) => {
    await page.getByTitle("Layer 11, head 11").tap();
    await page.locator(".sentence span").nth(20).tap();
    await assertReads(page, "Layer 11, head 11", "word20 → word9", 1);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  });
});

test("an encoder-decoder has all three attentions", () => {
  const t5 = exported("t5.html", "-m", "./t5", "cat", "--target", "Katze", "--layer=0");
  return visit(t5.file, {}, async (page) => {
    await page.getByRole("button", { name: "Cross" }).click();
    await page.locator(".sentence.queries span").last().click();
    await page.locator(".sentence.keys span").last().click();
    await assertReads(page, "Layer 0, head 0", "Katze → </s>", t5.cross_attention[0][0].at(-1).at(-1));
  });
});

test("two pages in a notebook keep to themselves", () =>
  visit(write("notebook.html", "<style>h1 { color: red }</style><h1>Notes</h1><textarea></textarea>"), { isNotebook: true }, async (page) => {
    // Jupyter sets an output's HTML, and then runs its scripts.
    await page.evaluate((html) => {
      for (const output of [0, 1].map(() => document.body.appendChild(document.createElement("div")))) {
        output.append(document.createRange().createContextualFragment(html));
      }
    }, readFileSync(gpt2.file, "utf8"));
    await page.locator("textarea").pressSequentially("],");
    await page.locator("main h1").last().click();
    await page.keyboard.press("]");
    assert.deepEqual(await page.locator(".map h2").allTextContents(), ["Layer 0, head 1", "Layer 1, head 1"]);
    assert.equal(await page.locator("textarea").inputValue(), "],");
    const colours = await page.locator("h1").evaluateAll((all) => all.map((it) => getComputedStyle(it).color));
    assert.deepEqual(colours, ["rgb(255, 0, 0)", "rgb(28, 27, 34)", "rgb(28, 27, 34)"]);
    assert.equal(await page.evaluate(() => document.body.style.cssText), "");
  }));

test("a page that is pasted whole into a document leaves its style and its keys alone", async () => {
  const [html, notes] = [readFileSync(gpt2.file, "utf8"), "<textarea></textarea>"];
  for (const host of [`<body>${notes}${html}`, `<body>${html}${notes}`, `<body><div>${html}</div>${notes}`, html + notes]) {
    await visit(write("host.html", host), { isNotebook: true }, async (page) => {
      await page.locator("textarea").pressSequentially("]sd");
      assert.equal(await page.locator("textarea").inputValue(), "]sd");
      assert.equal(await page.locator(".map h2").textContent(), "Layer 0, head 1");
      assert.deepEqual(await page.evaluate(() => [document.body.style.cssText, document.documentElement.attributes.length]), ["", 0]);
    });
  }
});

test("a picture is painted under the attention of the patch that is chosen", () => {
  const vit = exported("vit.html", "-m", "pictures/vit", "--picture", "pictures/waves.png", "--layer=1", "--head=0");
  return visit(vit.file, {}, async (page) => {
    const photo = page.locator(".photo");
    const painted = () => photo.evaluate((canvas) => canvas.toDataURL());
    const [before, patch] = [await painted(), (await photo.boundingBox()).width / 9];
    await photo.click({ position: { x: 2.5 * patch, y: 1.5 * patch } });
    await page.keyboard.press("ArrowDown");
    const row = vit.attention[1][0][21].map((weight, key) => (key === 0 || key === 21 ? 0 : weight));
    await assertReads(page, "Layer 1, head 0", `r2c2 → ${vit.tokens[row.indexOf(Math.max(...row))]}`, Math.max(...row));
    assert.notEqual(await painted(), before);
    await page.locator(".matrix").click();
    assert.ok((await page.locator(".plot canvas").isVisible()) && !(await photo.isVisible()));
  });
});
