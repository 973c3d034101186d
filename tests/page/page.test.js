// Drives exported pages in a browser. tui/tests/cli/page.rs runs this, and names the binary and the browser.

import assert from "node:assert/strict";
import { cpSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { exported, fixtures, isFirefox, pageOf, scratch, visit, write } from "./browser.js";

const list = (length, item) => Array.from({ length }, (_, index) => item(index));
const word = (index, role = "keys") => `.sentence.${role} [data-index="${index}"]`;
const tile = (layer, head) => `.sheet [title="Layer ${layer}, head ${head}"]`;
const saved = (name, contents) => pageOf(`${name}.html`, "--tensors", write(`${name}.json`, JSON.stringify(contents)));
const uniform = (name, tokens, more) => saved(name, { tokens, attention: tokens.map(() => tokens.map(() => 1 / tokens.length)), ...more });

const gpt2 = exported("gpt2.html", "-m", "./gpt2", "a cat.", "--layer=0", "--head=1");
const html = readFileSync(gpt2.file, "utf8");

// Head h of every layer looks h words back, but head 5 of layer 7 has word 20 look at word 3.
const back = (layer, head, query) => (layer === 7 && head === 5 && query === 20 ? 3 : (query + 30 - head) % 30);
const large = saved("large", {
  tokens: list(30, (at) => `word${at}`),
  attention: list(12, (layer) => list(12, (head) => list(30, (query) => list(30, (key) => Number(key === back(layer, head, query)))))),
});

test("keys, hovers and clicks read the weights that the JSON holds", () =>
  visit(gpt2.file, {}, async (tab) => {
    const { attention } = gpt2;
    assert.equal((await tab.texts(".sheet button")).length, 4);
    await tab.press("ArrowDown", "ArrowLeft", "ArrowLeft", "ArrowRight", "]");
    await tab.reads("Layer 1, head 1", ". → cat", attention[1][1][2][1]);
    await tab.hover(".plot canvas", [1 / 6, 0.5]);
    await tab.reads("Layer 1, head 1", "cat → a", attention[1][1][1][0]);
    await tab.hover(".plot canvas", [5 / 6, 0.5]);
    await tab.reads("Layer 1, head 1", "cat → .", "masked");
    await tab.click(tile(0, 0));
    await tab.reads("Layer 0, head 0", ". → cat", attention[0][0][2][1]);
    await tab.click(".mean");
    await tab.reads("Mean of all heads", ". → cat", attention.flat().reduce((sum, head) => sum + head[2][1] / 4, 0));
    assert.equal(await tab.text(".guesses h2"), "After the last token comes");
  }));

test("the map and the sentence give most weight the deepest colour, in light and in dark", () =>
  visit(gpt2.file, {}, async (tab, page) => {
    // The first token gives itself a weight of 1.
    await tab.hover(word(0));
    for (const deepest of [[74, 26, 110], [253, 226, 168]]) {
      assert.equal(await tab.one(word(0), (it) => it.style.backgroundColor), `rgb(${deepest.join(", ")})`);
      assert.deepEqual(await tab.one(".plot canvas", (it) => [...it.getContext("2d").getImageData(8, 8, 1, 1).data]), [...deepest, 255]);
      await tab.press("d");
    }
    // Firefox cannot be told to prefer another scheme while it runs.
    if (isFirefox) return;
    await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
    await page.reload();
    const dark = await tab.texts("main.dark");
    await page.emulateMediaFeatures([]);
    assert.equal(dark.length, 1);
  }));

test("two words rank the heads, and the address returns to them", () =>
  visit(large, {}, async (tab, page) => {
    const steps = await page.evaluate(() => history.length);
    for (const target of [word(20), ".pair", word(3)]) await tab.click(target);
    await tab.reads("Layer 7, head 5", "word20 → word3", 1);
    assert.equal(await tab.one(".best button", (it) => it.ariaLabel), "Layer 7, head 5: 1.000");
    assert.deepEqual((await tab.texts(".sheet i")).flatMap((text, at) => (text ? [at] : [])), [7 * 12 + 5]);
    assert.deepEqual(await page.evaluate(() => [location.hash, history.length]), ["#layer=7&head=5&query=20&key=3", steps]);
    await page.reload();
    await tab.reads("Layer 7, head 5", "word20 → word3", 1);
    await page.evaluate(() => new Promise((done) => {
      addEventListener("hashchange", () => done());
      location.hash = "layer=99&head=2&query=9&key=x&attention=-1";
    }));
    await tab.reads("Layer 11, head 2", "word9 → word7", 1);
  }));

test("the first tab stop has a ring, and only ← and → make a pair, which shows", () =>
  visit(large, { hash: "#layer=0&head=2&query=9" }, async (tab) => {
    await tab.press("Tab");
    assert.equal(await tab.one("main:focus", (it) => getComputedStyle(it).outlineStyle), "solid");
    await tab.press("ArrowDown", "ArrowDown");
    await tab.reads("Layer 0, head 2", "word11 → word9", 1);
    await tab.press("ArrowLeft", "ArrowUp");
    assert.deepEqual(await tab.texts(".paired, .pair, .heads h2"), ["word8", "Clear", "word10 → word8"]);
    await tab.press("Escape");
    assert.deepEqual(await tab.texts(".paired, .heads h2"), ["All heads"]);
  }));

test("a phone's first screen explains itself, and the result of a tap is on the screen", () =>
  visit(large, { isPhone: true }, async (tab, page) => {
    assert.ok(statSync(large).size < 1e6);
    const assertOnScreen = async (...selectors) => {
      for (const selector of selectors) {
        const { top, bottom, height } = await tab.box(selector);
        assert.ok(top >= 0 && bottom <= 740 && height > 0, `${selector} is from ${top} to ${bottom}`);
      }
    };
    await assertOnScreen(".intro", ".reading", ".guide", ".pair");
    assert.match(await tab.text(".intro"), /each word looks at the others, in 144 ways called heads/);
    assert.match(await tab.text(".guide"), /a word to see where it looks/);
    await tab.tap(word(20));
    await tab.tap(tile(11, 11));
    await tab.reads("Layer 11, head 11", "word20 → word9", 1);
    await assertOnScreen(".reading", word(9));
    await tab.tap(".ranking li");
    await assertOnScreen(".reading", ".best");
    assert.ok(await page.evaluate(() => scrollY > 300 && innerWidth === 360 && document.documentElement.scrollWidth <= 360));
  }));

test("a long text is running text, with each head's rows for its end and the mean for the rest", () => {
  // Of 64 heads, head h looks h words back. 2²² weights are 218 rows of each.
  const [heads, length] = [64, 300];
  const weights = new Float32Array(heads * length * length);
  for (let row = 0; row < heads * length; row++) weights[row * length + (((row % length) + length - Math.floor(row / length)) % length)] = 1;
  const header = `{'descr':'<f4','fortran_order':False,'shape':(8,8,${length},${length})}\n`;
  const npy = Buffer.concat([Buffer.from(`\x93NUMPY\x01\0${String.fromCharCode(header.length)}\0${header}`, "latin1"), Buffer.from(weights.buffer)]);
  const tokens = write("long.txt", list(length, (at) => `w${at}`).join("\n"));
  return visit(pageOf("long.html", "--tensors", write("long.npy", npy), "--tokens", tokens), {}, async (tab) => {
    assert.deepEqual([await tab.text(".stage h2"), await tab.shows(".map")], ["Mean of all heads", false]);
    assert.match(await tab.text(".remarks"), /only for the 218 underlined tokens/);
    assert.equal(await tab.text(".held"), "w82");
    await tab.click(tile(1, 2));
    await tab.reads("Layer 1, head 2", "w299 → w289", 1);
    await tab.click(word(81));
    await tab.reads("Mean of all heads", "w81 → w18", 1 / 64);
    await tab.press("ArrowDown");
    await tab.reads("Layer 1, head 2", "w82 → w72", 1);
    await tab.click(".matrix");
    assert.ok(await tab.shows(".plot canvas"));

    // A change of theme or of what is hidden makes no element anew.
    const elements = ".sheet button, .sentence span, .plot span";
    await tab.all(elements, (it) => void (it.isOld = true));
    await tab.press("s", "d");
    assert.deepEqual(new Set(await tab.all(elements, (it) => it.isOld)), new Set([true]));
  });
});

test("a chat's reply is set apart, and the page opens on its last word", () => {
  cpSync(new URL("gpt2", fixtures), join(scratch, "chat"), { recursive: true });
  write("chat/chat_template.jinja", "<|endoftext|>{{ messages[0].content }}<|endoftext|>");
  return visit(pageOf("chat.html", "-m", join(scratch, "chat"), "--chat", "a cat?", "--target", "no x."), {}, async (tab) => {
    assert.deepEqual(await tab.texts(".reply + span, .sentence .selected"), ["n", "x"]);
  });
});

test("what is hidden or left out keeps its weight, and is named", async () => {
  const weight = gpt2.attention[0][1][1][0];
  await visit(gpt2.file, { hash: "#query=1&key=0" }, async (tab) => {
    await tab.press("s");
    assert.equal(await tab.text(".reading"), `cat → a ${weight.toFixed(3)} (hidden)`);
    assert.equal(await tab.text(".rest"), `${weight.toFixed(3)} goes to tokens that are hidden.`);
  });
  await visit(pageOf("hidden.html", "-m", "./gpt2", "a cat.", "--layer=0", "--head=1", "--hide-special"), {}, async (tab) => {
    assert.match(await tab.text(".remarks"), /^This export leaves out a,/);
    assert.equal(await tab.text(".rest"), `${weight.toFixed(3)} goes to tokens that are left out.`);
  });
});

test("each [MASK] has its own guesses, and an [UNK] is marked", () => {
  const bert = exported("bert.html", "-m", "./bert", "the [MASK] 猫\n\t  cat [MASK]");
  return visit(bert.file, {}, async (tab) => {
    for (const [at, { position, candidates }] of bert.masks.entries()) {
      await tab.click(word(position));
      assert.equal(await tab.text(".guesses h2"), `Guesses for [MASK]${"₁₂"[at]}`);
      assert.deepEqual((await tab.texts(".guesses li span")).slice(0, 3), candidates.slice(0, 3).map(({ p }) => `${(100 * p).toFixed(1)}%`));
    }
    assert.equal(bert.masks.length, 2);
    assert.deepEqual(await tab.all(".unknown", (it) => [it.textContent, it.dataset.unknown]), [["猫", "[UNK]"]]);
    assert.match(await tab.text(".remarks"), /marked \[UNK\]/);
    assert.equal(await tab.one(".sentence", (it) => it.innerText), "[CLS] the [MASK] 猫\n\t  cat [MASK] [SEP]");
  });
});

test("Hindi and code read as they were typed", async () => {
  for (const text of ["नमस्ते भारत", "if a:\n    b('\\n')"]) {
    await visit(pageOf("typed.html", "-m", "./gpt2", text), {}, async (tab) => {
      assert.equal(await tab.one(".sentence", (it) => it.innerText), text);
    });
  }
});

test("Arabic runs from the right, and its arrow still points at the key", () =>
  visit(uniform("arabic", ["[CLS]", "القطة", "تنام", "هنا"]), { hash: "#query=1&key=2" }, async (tab) => {
    const lefts = (selector) => tab.all(selector, (it) => it.getBoundingClientRect().left);
    const [[query, key], [, first, second]] = [await lefts(".reading b"), await lefts(".sentence span")];
    assert.ok(query < key && first > second);
  }));

test("tokens stay text", () => {
  const tokens = ["</script><script>window.ran=1</script>", "<!--<script>", "<img/src=x/onerror=window.ran=1>", "&amp;\"'`${1}"];
  const model = "<b>&amp;<!--";
  return visit(uniform("markup", tokens, { model }), {}, async (tab, page) => {
    for (const labels of [".sentence span", ".rows span", ".columns span"]) assert.deepEqual(await tab.texts(labels), tokens);
    assert.deepEqual(await page.evaluate(() => [document.title, "ran" in window]), [`Attention in ${model}`, false]);
  });
});

test("an encoder-decoder has all three attentions", () => {
  const t5 = exported("t5.html", "-m", "./t5", "cat", "--target", "Katze", "--layer=0");
  return visit(t5.file, {}, async (tab, page) => {
    for (const target of [".kinds :last-child", ".queries span:last-child", ".keys span:last-child"]) await tab.click(target);
    await page.reload();
    await tab.reads("Layer 0, head 0", "Katze → </s>", t5.cross_attention[0][0].at(-1).at(-1));
  });
});

test("two pages in a notebook keep to themselves, and keep their keys", () =>
  visit(write("notebook.html", "<style>h1 { color: red }</style><h1>Notes</h1>"), {}, async (tab, page) => {
    // Jupyter sets an output's HTML, and then runs its scripts.
    await page.evaluate((html) => {
      window.heard = "";
      addEventListener("keydown", ({ key }) => (window.heard += key));
      for (const output of [0, 1].map(() => document.body.appendChild(document.createElement("div")))) {
        output.append(document.createRange().createContextualFragment(html));
      }
    }, html);
    await tab.press("]");
    await tab.click(tile(0, 0));
    await tab.hover("h1");
    await tab.press("d", "s", "ArrowLeft");
    // The button that has the focus goes with the pair.
    await tab.click(".best button");
    await tab.hover("h1");
    await tab.press("Escape", "]", ".", ".");
    const heads = () => [...document.querySelectorAll(".attnscope")].map((it) => it.shadowRoot.querySelector(".stage h2").textContent);
    assert.deepEqual(await page.evaluate(heads), ["Layer 0, head 1", "Layer 1, head 1"]);
    assert.equal(await tab.one("h1", (it) => getComputedStyle(it).color), "rgb(236, 236, 242)");
    assert.deepEqual(await page.evaluate(() => [window.heard, document.body.style.cssText]), ["]", ""]);
  }));

test("a host keeps its style, keys, title, viewport and address, and gives the page room", async () => {
  const notes = "<textarea></textarea>";
  const hosts = [
    `<body>${notes}${html}`,
    html + notes,
    `<html dir="rtl"><body><div style="display: flex">${html}</div>${notes}`,
    `<body><div style="display: flex"><div>${html}</div>${notes}</div>`,
  ];
  for (const host of hosts) {
    await visit(write("host.html", host), { hash: "#layer=1" }, async (tab, page) => {
      await page.type("textarea", "]d");
      assert.equal(await tab.text(".stage h2"), "Layer 0, head 1");
      await tab.click(tile(1, 0));
      const state = await page.evaluate(() => ({
        typed: document.querySelector("textarea").value,
        hash: location.hash,
        changes: document.body.style.cssText + document.documentElement.lang,
        tags: document.querySelectorAll("title, link, meta[name]").length,
      }));
      assert.deepEqual(state, { typed: "]d", hash: "#layer=1", changes: "", tags: 0 });
      const { width, left, right } = await tab.box("main");
      assert.ok(width > 900 && left >= 0 && right <= 1200, `${width} px wide`);
      assert.ok((await tab.box(tile(0, 0))).left < (await tab.box(tile(0, 1))).left);
      assert.equal(await tab.one(".facts", (it) => getComputedStyle(it).direction), "ltr");
    });
  }
});

test("a picture is painted under the attention of the patch that is chosen", () => {
  const vit = exported("vit.html", "-m", "pictures/vit", "--picture", "pictures/waves.png", "--layer=1", "--head=0");
  return visit(vit.file, {}, async (tab) => {
    const painted = () => tab.one(".photo", (canvas) => canvas.toDataURL());
    const before = await painted();
    await tab.click(".photo", [2.5 / 9, 1.5 / 9]);
    await tab.press("ArrowDown");
    const row = vit.attention[1][0][21].map((weight, key) => (key === 0 || key === 21 ? 0 : weight));
    await tab.reads("Layer 1, head 0", `r2c2 → ${vit.tokens[row.indexOf(Math.max(...row))]}`, Math.max(...row));
    assert.notEqual(await painted(), before);
    await tab.click(word(0));
    assert.equal(await painted(), before);
    assert.ok(!(await tab.shows(".plot canvas")));
    await tab.click(".matrix");
    assert.ok(await tab.shows(".plot canvas"));
  });
});

test("a network's signal chooses the moment that looks", () => {
  const flags = ["--image", "stored/networks/plain-f32.img", "--input", "stored/networks/plain-example.safetensors", "--layer=0"];
  return visit(pageOf("network.html", ...flags), {}, async (tab) => {
    await tab.click(".signal", [0.95, 0.5]);
    assert.match(await tab.text(".reading"), /^t2 → /);
    assert.equal(await tab.text(".guesses h2"), "Outputs");
  });
});
