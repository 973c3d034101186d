// Keeps what is chosen, and has each panel draw it. A notebook may hold several pages.
import { Captions } from "./captions.js";
import { Palette } from "./colours.js";
import { Weights } from "./data.js";
import { capital, element, part, within } from "./dom.js";
import { furnish, isAlone, readAddress, writeAddress } from "./host.js";
import { commandFor } from "./keys.js";
import { Lists } from "./lists.js";
import { Picture } from "./photo.js";
import { Plot } from "./plot.js";
import { Sheet } from "./sheet.js";
import { SignalChart } from "./signal.js";
import { RunningText } from "./text.js";

/** @typedef {import("./data.js").Place} Place */

/**
 * All that a panel needs to draw one place.
 * @typedef {object} View
 * @property {Weights} weights
 * @property {import("./data.js").HeadMap} map
 * @property {number | null} index the head's, counted through the layers, or null for the mean
 * @property {number} query
 * @property {number} key the chosen one, or else the other word that the query looks at most
 * @property {boolean} isPair whether the key was chosen
 * @property {number[]} row the query's, with its hidden keys
 * @property {number} textMax the value that gets the deepest colour outside the map
 * @property {boolean} hides whether special tokens are hidden
 * @property {import("./data.js").Photo | null} photo
 * @property {Palette} palette
 */

/**
 * A long text's rows differ too much to share a scale. Where weight is spread evenly over many
 * words, the scale leaves them pale.
 * @param {number[]} values
 */
function scaleOf(values) {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  return Math.max(values.length > 64 ? 20 * mean : 0, ...values);
}

export class Page {
  /** @param {HTMLElement} host */
  constructor(host) {
    /** @type {import("./data.js").Data} */
    this.data = JSON.parse(host.querySelector("script")?.textContent ?? "");
    this.root = host.attachShadow({ mode: "open" });
    this.root.append(/** @type {HTMLTemplateElement} */ (host.querySelector("template")).content.cloneNode(true));
    this.main = part(this.root, "main");
    this.ownsDocument = isAlone(host);
    this.ownsAddress = this.ownsDocument && window.parent === window;
    if (this.ownsDocument) furnish(`Attention in ${this.data.model}`);

    this.attentions = this.data.attentions.map((attention) => new Weights(attention));
    /** What was clicked or reached by key. @type {Place} */
    this.chosen = { ...this.data.opening };
    /** What the pointer is over, which is shown in its place. @type {Partial<Place>} */
    this.hovered = {};
    /** Whether special tokens are hidden, and whether a long text or a picture has its map too. */
    this.settings = { hides: false, map: false };
    /** Whether the next token that is clicked is the second of a pair. */
    this.isPicking = false;
    this.isKeyHeld = false;
    const prefersDark = matchMedia("(prefers-color-scheme: dark)");
    this.palette = this.dress(prefersDark.matches);

    /** @type {Captions} */
    this.captions = new Captions(this);
    /** @type {RunningText} */
    this.text = new RunningText(this);
    /** @type {Plot} */
    this.plot = new Plot(this);
    /** @type {Picture} */
    this.picture = new Picture(this);
    /** @type {SignalChart} */
    this.signal = new SignalChart(this);
    /** @type {Sheet} */
    this.sheet = new Sheet(this);
    /** @type {Lists} */
    this.lists = new Lists(this);

    prefersDark.addEventListener("change", () => this.setDark(prefersDark.matches));
    if (this.ownsAddress) addEventListener("hashchange", () => this.open());
    this.listen();
    this.open();
    let width = this.main.clientWidth;
    new ResizeObserver(() => {
      if (width !== this.main.clientWidth) requestAnimationFrame(() => this.arrange());
      width = this.main.clientWidth;
    }).observe(this.main);
  }

  /** @returns {Weights} */
  get weights() {
    return this.attentions[this.chosen.attention];
  }

  get isDark() {
    return this.main.classList.contains("dark");
  }

  /** @param {Place} place @returns {View} */
  view({ layer, head, mean, query, key }) {
    const [{ weights, palette }, { hides }, { photo }] = [this, this.settings, this.data];
    const { heads, keys, long, pictured } = weights.attention;
    const overall = mean || !weights.holds(query) ? weights.mean : null;
    const map = overall ?? weights.maps[layer * heads + head];
    const row = map.row(query);
    const others = row.map((value, at) => (weights.special[at] || (weights.isSelf && at === query) ? -0.5 : value));
    return {
      weights, map, query, row, hides, palette,
      index: overall ? null : layer * heads + head,
      key: key ?? others.indexOf(Math.max(...others)),
      isPair: key !== null,
      textMax: long ? scaleOf(row.filter((value, at) => value >= 0 && !(hides && weights.special[at]))) : map.max(hides),
      // A lens that leaves patches out needs the map.
      photo: photo && pictured && keys.length >= photo.rows * photo.columns ? photo : null,
    };
  }

  /** The place of the head `index`, counted through the layers. @param {number} index @returns {Partial<Place>} */
  headAt(index) {
    const { heads } = this.weights.attention;
    return { layer: Math.floor(index / heads), head: index % heads, mean: false };
  }

  /** @param {MouseEvent} event @returns {boolean} */
  pointsAtKey(event) {
    return this.isPicking || event.shiftKey;
  }

  /** The place of a token that is both a query and a key. @param {number} index @param {MouseEvent} event @returns {Partial<Place>} */
  pointingAt(index, event) {
    if (this.pointsAtKey(event)) return { key: index };
    // The pointer may pass over the text on its way to a pair's heads.
    return event.type !== "click" && this.chosen.key !== null ? {} : { query: index, key: null };
  }

  /**
   * Makes a click on `target` choose a place, and the mouse over it show that place meanwhile.
   * @param {HTMLElement} target
   * @param {(event: MouseEvent) => Partial<Place> | null} placeAt null between two places
   */
  leadsTo(target, placeAt) {
    const hover = (/** @type {Partial<Place> | null} */ hovered) => {
      if (!hovered || JSON.stringify(hovered) === JSON.stringify(this.hovered)) return;
      this.hovered = hovered;
      this.draw();
    };
    target.addEventListener("click", (event) => {
      const place = placeAt(event);
      if (place) this.choose(place, this.pointsAtKey(event));
    });
    // With Shift, a click would also select the text up to it.
    target.addEventListener("mousedown", (event) => {
      if (!event.shiftKey) return;
      event.preventDefault();
      this.main.focus({ preventScroll: true });
    });
    target.addEventListener("pointermove", (event) => event.pointerType === "touch" || hover(placeAt(event)));
    target.addEventListener("pointerleave", () => hover({}));
  }

  listen() {
    const onClick = (/** @type {string} */ selector, /** @type {() => void} */ act) => part(this.root, selector).addEventListener("click", act);
    onClick(".specials", () => this.toggle("hides"));
    onClick(".matrix", () => this.toggle("map"));
    onClick(".theme", () => this.setDark(!this.isDark));
    onClick(".mean", () => this.choose({ mean: !this.chosen.mean }));
    onClick(".pair", () => {
      if (this.isPicking || this.chosen.key !== null) return this.choose({ key: null });
      this.isPicking = true;
      this.draw();
    });
    this.data.attentions.forEach(({ name }, attention, all) => {
      const button = Object.assign(element("button", capital(name)), { className: "pill", onclick: () => this.choose({ attention, key: null }) });
      if (all.length > 1) part(this.root, ".kinds").append(button);
    });

    // In a host, only the keys that are pressed within this element are its own.
    const keyboard = this.ownsDocument ? document.body : this.main;
    keyboard.addEventListener("keydown", (event) => {
      const command = commandFor(this, event);
      if (!command) return;
      event.preventDefault();
      event.stopPropagation();
      this.isKeyHeld = event.repeat;
      command();
    });
    keyboard.addEventListener("keyup", () => {
      if (!this.isKeyHeld) return;
      this.isKeyHeld = false;
      this.remember();
    });
  }

  /** Goes to the place that the address names, or else to the one that was exported. */
  open() {
    const [fields, { opening }] = [this.ownsAddress ? readAddress() : new Map(), this.data];
    const attention = within(fields.get("attention") ?? opening.attention, this.attentions.length);
    const { first, long } = this.data.attentions[attention];
    const namesHead = fields.has("layer") || fields.has("head");
    this.chosen = {
      attention,
      layer: fields.has("layer") ? fields.get("layer") - first : opening.layer,
      head: fields.get("head") ?? opening.head,
      mean: Boolean(fields.get("mean") ?? (opening.mean && !namesHead)),
      query: fields.get("query") ?? opening.query,
      key: fields.get("key") ?? (fields.has("query") ? null : opening.key),
    };
    this.settings = { hides: Boolean(fields.get("hide") ?? long), map: Boolean(fields.get("map")) };
    this.settle();
    this.build();
  }

  /** Browsers limit how often an address may change, so a key that repeats waits for its release. */
  remember() {
    if (!this.ownsAddress || this.isKeyHeld) return;
    const [{ attention, layer, head, mean, query, key }, { hides, map }] = [this.chosen, this.settings];
    const { first, long } = this.weights.attention;
    const kind = this.attentions.length > 1 ? attention : null;
    writeAddress({ attention: kind, layer: first + layer, head, query, key, mean: mean || null, hide: hides === long ? null : hides, map: map || null });
  }

  /** Brings what is chosen within the attention's bounds, and ends any hover or pick. */
  settle() {
    const [{ chosen }, { layers, heads, queries, keys, mean }] = [this, this.weights.attention];
    chosen.layer = within(chosen.layer, layers);
    chosen.head = within(chosen.head, heads);
    chosen.mean &&= mean !== null;
    chosen.query = within(chosen.query, queries.length);
    chosen.key = chosen.key === null ? null : within(chosen.key, keys.length);
    this.hovered = {};
    this.isPicking = false;
  }

  /** @param {Partial<Place>} place @param {boolean} seeksHead whether a pair leads to its strongest head */
  choose(place, seeksHead = false) {
    const before = this.chosen.attention;
    Object.assign(this.chosen, place);
    this.settle();
    const { attention, query, key } = this.chosen;
    const [best] = seeksHead && typeof place.key === "number" ? this.weights.ranked(query, place.key) : [];
    if (best) Object.assign(this.chosen, this.headAt(best.index));
    if (before === attention) this.draw();
    else this.build();
    this.text.reveal(this.weights, { query: "query" in place ? query : undefined, key: "key" in place ? key : null });
    this.remember();
  }

  /** @param {"hides" | "map"} setting */
  toggle(setting) {
    this.settings[setting] = !this.settings[setting];
    if (setting === "map") this.arrange();
    else this.draw();
    this.remember();
  }

  /** @param {boolean} isDark @returns {Palette} */
  dress(isDark) {
    this.main.classList.toggle("dark", isDark);
    const palette = new Palette(this.main);
    if (this.ownsDocument) Object.assign(document.body.style, { margin: 0, background: palette.page });
    return palette;
  }

  /** @param {boolean} isDark */
  setDark(isDark) {
    this.palette = this.dress(isDark);
    this.draw();
  }

  /** Makes all that depends on the attention. */
  build() {
    const [view, hadFocus] = [this.view(this.chosen), this.root.activeElement !== null];
    for (const panel of [this.captions, this.text, this.sheet]) panel.build(view);
    this.arrange();
    this.text.reveal(this.weights, this.chosen);
    if (hadFocus && !this.root.activeElement) this.main.focus({ preventScroll: true });
  }

  /** Lays out the panels that apply, at the page's width. */
  arrange() {
    const view = this.view(this.chosen);
    const { long, timed } = this.weights.attention;
    const isBeside = long || view.photo !== null;
    this.main.classList.toggle("long", long);
    part(this.root, ".panels").classList.toggle("beside", isBeside);
    const shown = {
      ".signal": timed,
      ".photo": view.photo !== null,
      ".map": !isBeside || this.settings.map,
      ".matrix": isBeside,
      ".specials": this.weights.special.includes(true),
      ".mean": this.weights.mean !== null && this.data.measure !== "rollout",
    };
    for (const [selector, isShown] of Object.entries(shown)) part(this.root, selector).hidden = !isShown;
    this.plot.build(view);
    this.draw();
  }

  /** Draws all that depends on the head, the tokens and the theme. */
  draw() {
    const [chosen, view, focused] = [this.view(this.chosen), this.view({ ...this.chosen, ...this.hovered }), this.root.activeElement];
    const pressed = { ".specials": chosen.hides, ".matrix": this.settings.map, ".mean": chosen.index === null };
    for (const [selector, isOn] of Object.entries(pressed)) part(this.root, selector).ariaPressed = String(isOn);
    [...part(this.root, ".kinds").children].forEach((button, index) => (button.ariaPressed = String(index === this.chosen.attention)));
    this.captions.guide(chosen);
    this.sheet.draw(chosen);
    for (const panel of [this.captions, this.text, this.plot, this.picture, this.signal, this.lists]) panel.draw(view);
    // A button that goes would take the keyboard with it.
    if (focused?.closest("[hidden]")) this.main.focus({ preventScroll: true });
  }
}

function start() {
  for (const host of document.querySelectorAll("div.attnscope")) {
    if (!host.shadowRoot) new Page(/** @type {HTMLElement} */ (host));
  }
}

// Only a document that is parsed to its end shows whether an element is alone in it.
if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
else start();
