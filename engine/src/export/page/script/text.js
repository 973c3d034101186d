// The running text, tinted by what the chosen token looks at.
import { level } from "./colours.js";
import { MASKED, coloured } from "./data.js";
import { canvasIn, element, fill, indexAt, indexed, part, shareAt, within } from "./dom.js";

/** A letter of a script that may join it to its neighbours. */
const JOINING = /[^\p{sc=Latin}\p{sc=Common}\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Han}]/u;

/** One sequence of tokens. */
class Sentence {
  /** @param {HTMLElement} box */
  constructor(box) {
    this.box = box;
    /** Each token's element. The later bytes of a character share that of its first. @type {HTMLElement[]} */
    this.words = [];
  }

  /**
   * @param {import("./data.js").Token[]} tokens
   * @param {import("./data.js").Weights} weights
   * @param {boolean} looks whether these are the queries
   */
  build(tokens, weights, looks) {
    const { long, reply } = weights.attention;
    const whole = tokens.map(({ gap, text }) => gap + text).join("");
    const [nodes, isCode] = [document.createDocumentFragment(), /\n(\t| {2})/.test(whole)];
    const isPadded = !long && !isCode && !JOINING.test(whole);
    this.words = [];
    tokens.forEach(({ text, gap, special, unknown, unseen }, index) => {
      const opensReply = looks && index === reply;
      if (opensReply) nodes.append(Object.assign(element("div"), { className: "reply" }));
      if (text === "" && index > 0) return void this.words.push(this.words[index - 1]);
      const word = indexed(element("span", text), index);
      const isHeld = looks && !weights.isWhole && weights.holds(index);
      const classes = { special, unknown, unseen: unseen || unknown, padded: isPadded, held: isHeld, break: /^[ \t]*\n\s*$/.test(text) };
      word.className = Object.entries(classes).flatMap(([name, applies]) => (applies ? [name] : [])).join(" ");
      if (unknown && unknown !== text) word.dataset.unknown = unknown;
      nodes.append(opensReply ? "" : gap, word);
      this.words.push(word);
    });
    this.box.classList.toggle("code", isCode);
    this.box.replaceChildren(nodes);
  }

  /** @param {import("./page.js").View} view */
  tint({ weights, row, textMax, hides, palette }) {
    /** @type {Map<HTMLElement, number>} */
    const largest = new Map();
    this.words.forEach((word, key) => {
      const value = hides && weights.special[key] ? Math.min(row[key], 0) : row[key];
      largest.set(word, Math.max(largest.get(word) ?? MASKED, value));
    });
    // Among many words, faint tints would only make the text harder to read.
    const least = weights.attention.long ? 0.2 : 0.12;
    for (const [word, value] of largest) {
      const style = level(value, textMax) >= least ? palette.tint(level(value, textMax)) : "";
      if (word.getAttribute("style") !== style) word.setAttribute("style", style);
      word.classList.toggle("masked", value === MASKED);
    }
  }

  /** Gives a class to one token alone. @param {string} name @param {number | null} index */
  mark(name, index) {
    this.box.querySelector(`.${name}`)?.classList.remove(name);
    if (index !== null) this.words[index]?.classList.add(name);
  }

  /** Scrolls the text within its box, if the token is out of sight. @param {number} index */
  reveal(index) {
    const [word, { box }] = [this.words[index], this];
    if (!word || (word.offsetTop >= box.scrollTop && word.offsetTop + word.offsetHeight <= box.scrollTop + box.clientHeight)) return;
    box.scrollTop = word.offsetTop - box.clientHeight / 2;
  }
}

export class RunningText {
  /** @param {import("./page.js").Page} page */
  constructor(page) {
    this.keys = new Sentence(part(page.root, ".sentence.keys"));
    this.queries = new Sentence(part(page.root, ".sentence.queries"));
    this.rail = canvasIn(page.root, ".rail");
    page.leadsTo(this.keys.box, (event) => {
      const index = indexAt(event);
      return index === null ? null : page.weights.isSelf ? page.pointingAt(index, event) : { key: index };
    });
    page.leadsTo(this.queries.box, (event) => {
      const query = indexAt(event);
      return query === null ? null : { query, key: null };
    });
    this.rail.addEventListener("click", (event) => {
      const { length } = this.keys.words;
      this.keys.reveal(within(Math.floor(shareAt(event)[0] * length), length));
    });
  }

  /** @param {import("./page.js").View} view */
  build({ weights }) {
    const { isSelf, attention } = weights;
    // A picture's class tokens come before its patches, and have no place on it.
    const patches = attention.pictured ? attention.keys.findIndex(({ special }) => !special) : attention.keys.length;
    this.keys.build(attention.timed ? [] : attention.keys.slice(0, patches), weights, isSelf);
    this.queries.build(isSelf || attention.timed ? [] : attention.queries, weights, true);
    if (isSelf) delete this.keys.box.dataset.role;
    else this.keys.box.dataset.role = "Looked at";
    this.queries.box.dataset.role = "Looking";
  }

  /** @param {import("./page.js").View} view */
  draw(view) {
    const { weights, map, query, key, isPair, hides, palette } = view;
    this.keys.tint(view);
    (weights.isSelf ? this.keys : this.queries).mark("selected", query);
    this.keys.mark("paired", isPair ? key : null);
    // The rail shows what has scrolled out of sight.
    this.rail.hidden = !weights.attention.long || this.keys.box.scrollHeight <= this.keys.box.clientHeight;
    if (this.rail.hidden) return;
    const strip = map.pooled(240, hides, query, query + 1);
    fill(this.rail, coloured(strip, palette.pixels, true), strip.width);
  }

  /** @param {import("./data.js").Weights} weights @param {{query?: number, key?: number | null}} place */
  reveal({ isSelf }, { query, key }) {
    if (typeof key === "number") this.keys.reveal(key);
    if (query !== undefined) (isSelf ? this.keys : this.queries).reveal(query);
  }
}
