// Draws every attnscope element of the document that is not drawn yet. A notebook may hold several.
// Other people's text reaches the page only through `textContent`.

/**
 * What `data.rs` writes.
 * @typedef {{text: string, name: string, index: number, spaced: boolean, special: boolean,
 *   span: [number, number]}} Token
 * @typedef {{kind: string, name: string, first: number, layers: number, heads: number, timed: boolean,
 *   pictured: boolean, queries: Token[], keys: Token[], peaks: number[], cells: string}} Attention
 * @typedef {{channels: number[][], outputs: number[][]}} Signal
 * @typedef {{width: number, height: number, pixels: string, rows: number, columns: number}} Photo
 * @typedef {{attention: number, layer: number, head: number, query: number, key: number | null}} Place
 * @typedef {{model: string, details: string[], measure: string, caveat: string, notes: string[],
 *   attentions: Attention[], guesses: {title: string, bars: Bar[]},
 *   signal: Signal | null, photo: Photo | null, opening: Place}} Data
 */

/** @typedef {[number, number, number]} Colour */
/** @typedef {{at: (query: number, key: number) => number, max: number}} HeadMap */
/** @typedef {{label: string, value: number, text: string, selected?: boolean}} Bar */

const STEPS = 0xfffd;
/** What a map holds in place of a number. */
const MISSING = -1;
const MASKED = -2;
/** The most pixels along a thumbnail's side. */
const DETAIL = 48;
/** In pixels: the largest cell, the least that holds a number, and the room that a label needs. */
const LARGEST = 64;
const NUMBERED = 26;
const LINE = 13;
/** The height of a bar's line, as in the style sheet. */
const BAR = 22;
/** Attention over a picture has these colours on either background. @type {Colour[]} */
const GLOW = [[19, 19, 28], [53, 42, 102], [111, 48, 144], [176, 60, 140], [230, 92, 110], [252, 154, 98], [253, 226, 168]];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 */
function element(tag, text = "") {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

const px = (/** @type {number} */ length) => `${length}px`;
const css = (/** @type {Colour} */ colour) => `rgb(${colour.join(" ")})`;
const count = (/** @type {number} */ n, /** @type {string} */ noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
const within = (/** @type {number} */ index, /** @type {number} */ length) => Math.max(0, Math.min(index, length - 1));
const inkOn = (/** @type {Colour} */ [r, g, b]) => (0.3 * r + 0.59 * g + 0.11 * b > 140 ? "#14141c" : "#ffffff");
/** Colour follows the square root, or one large weight would black out the others. */
const level = (/** @type {number} */ value, /** @type {number} */ max) => Math.sqrt(value / max) || 0;

const bytes = (/** @type {string} */ base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
/** @type {(from: Colour, to: Colour, share: number) => Colour} */
const mix = ([r, g, b], [r2, g2, b2], share) => [r + (r2 - r) * share, g + (g2 - g) * share, b + (b2 - b) * share];

/**
 * A pixel of this lightness under attention, both from 0 to 1, as `Overlay::tint` paints it.
 * @param {number} light
 * @param {number} depth
 */
function tint(light, depth) {
  const at = Math.min(depth, 1) * (GLOW.length - 1);
  const lit = mix([0, 0, 0], mix(GLOW[Math.floor(at)], GLOW[Math.ceil(at)], at % 1), Math.min(1, 0.55 + 0.7 * light));
  return mix(mix([8, 8, 12], [140, 140, 152], light), lit, Math.min(0.95, 1.25 * depth));
}

/**
 * The context of a canvas that is cleared and sharp at this size.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
function surface(canvas, width, height) {
  [canvas.width, canvas.height] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** Whether the document's body shows `host` and nothing else. @param {HTMLElement} host */
function isAlone(host) {
  const shows = (/** @type {Node} */ node) => (node instanceof Text ? node.data.trim() !== "" : node instanceof Element && node.localName !== "script");
  return [...document.body.childNodes].every((node) => node === host || !shows(node));
}

class Page {
  /** @param {HTMLElement} host */
  constructor(host) {
    /** @type {Data} */
    this.data = JSON.parse(host.querySelector("script")?.textContent ?? "");
    this.root = host.attachShadow({ mode: "open" });
    this.root.append(/** @type {HTMLTemplateElement} */ (host.querySelector("template")).content.cloneNode(true));
    this.main = this.part("main");
    this.isWholePage = isAlone(host);
    this.cells = this.data.attentions.map(({ cells }) => new DataView(bytes(cells).buffer));
    this.pixels = bytes(this.data.photo?.pixels ?? "");
    this.showsMap = false;
    /** The query that the thumbnails of a picture show. */
    this.painted = -1;
    /** What was clicked or reached by key. */
    this.chosen = { ...this.data.opening };
    /** What the pointer is over, which is shown in its place. @type {Partial<Place>} */
    this.hovered = {};
    this.hidesSpecials = false;
    /** The ramp, from no weight to the most. @type {Colour[]} */
    this.shades = [];
    this.cell = { width: 0, height: 0 };
    /** @type {Element | null} */
    this.scrolledTo = null;

    const prefersDark = matchMedia("(prefers-color-scheme: dark)");
    prefersDark.addEventListener("change", () => this.setDark(prefersDark.matches));
    this.listen();
    this.setDark(prefersDark.matches);
    let width = 0;
    new ResizeObserver(() => {
      if (width !== host.clientWidth) requestAnimationFrame(() => this.build());
      width = host.clientWidth;
    }).observe(host);
  }

  /** @param {string} selector */
  part(selector) {
    return /** @type {HTMLElement} */ (this.root.querySelector(selector));
  }

  /** @param {string} selector */
  canvas(selector) {
    return /** @type {HTMLCanvasElement} */ (this.part(selector));
  }

  /** @param {string} name */
  variable(name) {
    return getComputedStyle(this.main).getPropertyValue(`--${name}`).trim();
  }

  get attention() {
    return this.data.attentions[this.chosen.attention];
  }

  /** The picture, if it is what is shown. A lens that leaves patches out needs the map. */
  get photo() {
    const [{ photo }, { pictured, keys }] = [this.data, this.attention];
    return photo && pictured && !this.showsMap && keys.length >= photo.rows * photo.columns ? photo : null;
  }

  /** The first key that is a patch. @param {Photo} photo */
  firstPatch({ rows, columns }) {
    return this.attention.keys.length - rows * columns;
  }

  /** Whether the queries are the keys, so that one sentence shows both. */
  get isSelf() {
    const { kind, queries, keys } = this.attention;
    return kind !== "cross" && queries.length === keys.length;
  }

  /**
   * @param {number} layer
   * @param {number} head
   * @returns {HeadMap}
   */
  map(layer, head) {
    const { heads, queries, keys, peaks } = this.attention;
    const [index, cells] = [layer * heads + head, this.cells[this.chosen.attention]];
    /** @type {HeadMap["at"]} */
    const at = (query, key) => {
      const steps = cells.getUint16(2 * ((index * queries.length + query) * keys.length + key), true);
      if (this.hidesSpecials && this.isSpecial(key)) return MASKED;
      return steps > STEPS ? STEPS - steps : (steps / STEPS) * peaks[index];
    };
    if (!this.hidesSpecials) return { at, max: peaks[index] };
    const rows = queries.map((_, query) => Math.max(...keys.map((_, key) => at(query, key))));
    return { at, max: Math.max(0, ...rows) };
  }

  /** A decoder's first token soaks up spare weight, as special tokens do. @param {number} key */
  isSpecial(key) {
    const token = this.attention.keys[key];
    return token.special || (this.attention.kind === "decoder" && token.index === 0);
  }

  /** @param {number} depth from 0 to 1 */
  shade(depth) {
    return this.shades[Math.round(255 * Math.min(depth, 1))];
  }

  /** @param {boolean} isDark */
  setDark(isDark) {
    this.main.classList.toggle("dark", isDark);
    const names = this.variable("ramp").split(/\s+/);
    const stops = names.map((name) => [1, 3, 5].map((at) => parseInt(name.slice(at, at + 2), 16)));
    this.shades = Array.from({ length: 256 }, (_, step) => {
      const at = (step / 255) * (stops.length - 1);
      const [from, to] = [stops[Math.floor(at)], stops[Math.ceil(at)]];
      return /** @type {Colour} */ (from.map((part, i) => Math.round(part + (to[i] - part) * (at % 1))));
    });
    if (this.isWholePage) Object.assign(document.body.style, { margin: 0, background: this.variable("page") });
    this.build();
  }

  /** @param {Partial<Place>} place */
  choose(place) {
    const before = this.chosen.attention;
    const chosen = Object.assign(this.chosen, place);
    const { layers, heads, queries, keys } = this.attention;
    chosen.layer = within(chosen.layer, layers);
    chosen.head = within(chosen.head, heads);
    chosen.query = within(chosen.query, queries.length);
    chosen.key = chosen.key === null ? null : within(chosen.key, keys.length);
    this.hovered = {};
    if (before === chosen.attention) this.draw();
    else this.build();
  }

  /**
   * Makes a click on `target` choose a place, and the mouse over it show that place meanwhile.
   * @param {HTMLElement} target
   * @param {(event: MouseEvent) => Partial<Place>} place
   */
  leadsTo(target, place) {
    const hover = (/** @type {Partial<Place>} */ hovered) => {
      if (JSON.stringify(hovered) === JSON.stringify(this.hovered)) return;
      this.hovered = hovered;
      this.draw();
    };
    target.addEventListener("click", (event) => this.choose(place(event)));
    target.addEventListener("pointermove", (event) => event.pointerType === "touch" || hover(place(event)));
    target.addEventListener("pointerleave", () => hover({}));
    return target;
  }

  listen() {
    const toggleSpecials = () => {
      this.hidesSpecials = !this.hidesSpecials;
      this.build();
    };
    const toggleDark = () => this.setDark(!this.main.classList.contains("dark"));
    this.part(".specials").addEventListener("click", toggleSpecials);
    this.part(".theme").addEventListener("click", toggleDark);
    this.leadsTo(this.part(".plot canvas"), ({ offsetX, offsetY }) => ({
      query: within(Math.floor(offsetY / this.cell.height), this.attention.queries.length),
      key: within(Math.floor(offsetX / this.cell.width), this.attention.keys.length),
    }));
    this.part(".matrix").addEventListener("click", () => {
      this.showsMap = !this.showsMap;
      this.build();
    });
    this.leadsTo(this.part(".photo"), ({ offsetX, offsetY }) => {
      const [{ photo }, { clientWidth, clientHeight }] = [this, this.part(".photo")];
      if (!photo) return {};
      const row = within(Math.floor((offsetY / clientHeight) * photo.rows), photo.rows);
      const patch = this.firstPatch(photo) + row * photo.columns + within(Math.floor((offsetX / clientWidth) * photo.columns), photo.columns);
      return this.isSelf ? { query: patch, key: null } : { key: patch };
    });
    this.leadsTo(this.part(".signal"), ({ offsetX }) => {
      const frame = (offsetX / this.part(".signal").clientWidth) * (this.data.signal?.channels[0].length ?? 0);
      const distances = this.attention.queries.map(({ span }) => Math.abs((span[0] + span[1]) / 2 - frame));
      return { query: distances.lastIndexOf(Math.min(...distances)), key: null };
    });

    // In a notebook, only the keys that are pressed within this element are its own.
    (this.isWholePage ? document.body : this.main).addEventListener("keydown", (event) => {
      const { attention, layer, head, query, key } = this.resolved(this.chosen);
      const { layers, heads } = this.attention;
      const toHead = (/** @type {number} */ step) => {
        const index = within(layer * heads + head + step, layers * heads);
        this.choose({ layer: Math.floor(index / heads), head: index % heads });
      };
      /** @type {Record<string, (() => void) | undefined>} */
      const commands = {
        ArrowUp: () => this.choose({ query: query - 1, key }),
        ArrowDown: () => this.choose({ query: query + 1, key }),
        ArrowLeft: () => this.choose({ key: key - 1 }),
        ArrowRight: () => this.choose({ key: key + 1 }),
        "[": () => this.choose({ layer: layer - 1 }),
        "]": () => this.choose({ layer: layer + 1 }),
        ",": () => toHead(-1),
        ".": () => toHead(1),
        a: () => this.choose({ attention: (attention + 1) % this.data.attentions.length, key: null }),
        s: toggleSpecials,
        d: toggleDark,
      };
      if (this.photo && this.isSelf) {
        const { columns } = this.photo;
        for (const [name, step] of Object.entries({ ArrowUp: -columns, ArrowDown: columns, ArrowLeft: -1, ArrowRight: 1 })) {
          commands[name] = () => this.choose({ query: query + step, key: null });
        }
      }
      // Many keyboards type brackets with AltGr, which is Ctrl and Alt together.
      const command = commands[event.key];
      if (!command || event.metaKey || event.ctrlKey !== event.altKey) return;
      event.preventDefault();
      event.stopPropagation();
      command();
    });
  }

  /** `place` with a key: by default, the other word that the query looks at most. @param {Place} place */
  resolved(place) {
    if (place.key !== null) return { ...place, key: place.key };
    const { at } = this.map(place.layer, place.head);
    const weights = this.attention.keys.map((_, key) => {
      return this.isSpecial(key) || (this.isSelf && key === place.query) ? -1 : at(place.query, key);
    });
    return { ...place, key: weights.indexOf(Math.max(...weights)) };
  }

  /** Makes all that depends on the attention, the theme and the width, and then draws. */
  build() {
    const { data, attention } = this;
    const heads = data.measure === "rollout" ? [] : [count(attention.heads, "head")];
    const facts = [count(attention.layers, "layer"), ...heads, count(attention.keys.length, "token")];
    const sentence = (/** @type {string} */ text) => text[0].toUpperCase() + text.slice(1);
    this.part("h1").textContent = data.model;
    this.part(".facts").textContent = [...facts, ...data.details].join(" · ");
    this.part(".notes").textContent = data.notes.map((note) => `Note: ${note}.`).join(" ");
    this.part(".caveat").textContent = `${sentence(data.measure)}: ${data.caveat[0].toLowerCase()}${data.caveat.slice(1)}`;
    this.part(".specials").hidden = !attention.keys.some((_, key) => this.isSpecial(key));
    this.part(".specials").ariaPressed = String(this.hidesSpecials);
    const kinds = this.part(".kinds");
    if (data.attentions.length > 1 && !kinds.firstChild) {
      data.attentions.forEach(({ name }, attention) => {
        kinds.appendChild(element("button", sentence(name))).onclick = () => this.choose({ attention, key: null });
      });
    }
    [...kinds.children].forEach((button, index) => (button.ariaPressed = String(index === this.chosen.attention)));

    this.part(".signal").hidden = !attention.timed;
    this.buildSentence("keys", attention.timed || attention.pictured ? [] : attention.keys);
    this.buildSentence("queries", this.isSelf || attention.timed ? [] : attention.queries);
    const { photo } = this;
    const ramp = [0, 0.2, 0.4, 0.6, 0.8, 1].map((depth) => css(photo ? tint(0.5, depth) : this.shade(depth)));
    this.part(".legend i").style.background = `linear-gradient(to right, ${ramp.join()})`;
    this.part(".hint").textContent = photo ? "Point at a patch to see where it looks." : "Each row looks at the columns.";
    Object.assign(this.part(".matrix"), { hidden: !attention.pictured, ariaPressed: String(this.showsMap) });
    this.part(".photo").hidden = !photo;
    this.part(".plot").hidden = photo !== null;
    this.painted = -1;
    if (!photo) this.buildPlot();
    this.buildSheet();
    this.draw();
  }

  /**
   * @param {"keys" | "queries"} role
   * @param {Token[]} tokens
   */
  buildSentence(role, tokens) {
    const sentence = this.part(`.sentence.${role}`);
    sentence.classList.toggle("long", tokens.length > 60);
    if (this.isSelf) delete sentence.dataset.role;
    else sentence.dataset.role = role;
    const words = tokens.flatMap((token, index) => {
      const word = element("span", token.text);
      word.classList.toggle("special", token.special);
      this.leadsTo(word, () => (this.isSelf || role === "queries" ? { query: index, key: null } : { key: index }));
      return token.spaced && index > 0 ? [" ", word] : [word];
    });
    sentence.replaceChildren(...words);
  }

  buildPlot() {
    const { queries, keys } = this.attention;
    const [plot, canvas] = [this.part(".plot"), this.canvas(".plot canvas")];
    const ruler = surface(canvas, 1, 1);
    ruler.font = `650 12px ${getComputedStyle(plot).fontFamily}`;
    const longest = (/** @type {Token[]} */ tokens) => {
      return Math.ceil(Math.min(plot.clientWidth / 5, Math.max(...tokens.map(({ name }) => ruler.measureText(name).width))));
    };
    const [rowLabel, columnLabel] = [longest(queries) + 1, longest(keys) + 1];
    const [left, top] = [rowLabel + 8, Math.ceil(0.82 * columnLabel) + 14];
    // The last column's label leans out to the right.
    const overhang = Math.min(columnLabel, ruler.measureText(keys[keys.length - 1].name).width) / 2;
    const room = Math.max(plot.clientWidth - left - overhang, 1);
    // Cells are square, unless one axis is so long that the other would shrink to nothing.
    const [across, down] = [room / keys.length, Math.max(room, 640) / queries.length];
    const side = (/** @type {number} */ own) => {
      const fitting = Math.min(LARGEST, Math.max(Math.min(across, down), queries.length === keys.length ? 0 : Math.min(own, LINE + 2)));
      return fitting > 8 ? Math.floor(fitting) : fitting;
    };
    const cell = (this.cell = { width: side(across), height: side(down) });
    plot.style.height = px(top + cell.height * queries.length);
    const size = { width: px(cell.width * keys.length), height: px(cell.height * queries.length) };
    Object.assign(canvas.style, { left: px(left), top: px(top), ...size });

    const rows = queries.map(({ name }, query) => {
      const label = element("span", name);
      Object.assign(label.style, { top: px(top + (query + 0.5) * cell.height), width: px(rowLabel) });
      return this.leadsTo(label, () => ({ query, key: null }));
    });
    const columns = keys.map(({ name }, key) => {
      const label = element("span", name);
      Object.assign(label.style, { left: px(left + (key + 0.5) * cell.width - 2), top: px(top - 7), maxWidth: px(columnLabel) });
      return this.leadsTo(label, () => ({ key }));
    });
    this.part(".rows").replaceChildren(...rows);
    this.part(".columns").replaceChildren(...columns);
  }

  /** A thumbnail of every head. A lone layer, or a lone head in each, flows over several lines. */
  buildSheet() {
    const { first, layers, heads } = this.attention;
    const [sheet, isGrid] = [this.part(".sheet"), layers > 1 && heads > 1];
    const numbers = (/** @type {number} */ length) => Array.from({ length }, (_, index) => index);
    const thumbnail = (/** @type {number} */ layer, /** @type {number} */ head) => {
      const [button, canvas] = [element("button"), element("canvas")];
      if (!this.photo) this.paint(canvas, this.map(layer, head), DETAIL, (value, max) => value / max || 0);
      Object.assign(button, { title: this.nameOf(layer, head), tabIndex: -1 });
      button.append(canvas, isGrid ? "" : String(layers > 1 ? first + layer : head));
      return this.leadsTo(button, () => ({ layer, head }));
    };
    const row = (/** @type {number} */ layer) => numbers(heads).map((head) => thumbnail(layer, head));
    const label = (/** @type {number | string} */ text) => (isGrid ? [element("span", String(text))] : []);
    const body = numbers(layers).flatMap((layer) => [...label(first + layer), ...row(layer)]);
    sheet.replaceChildren(...["", ...numbers(heads)].flatMap(label), ...body);
    sheet.style.gridTemplateColumns = isGrid ? `16px repeat(${heads}, minmax(20px, 104px))` : "repeat(auto-fill, minmax(72px, 1fr))";
    this.part(".heads h2").textContent = heads > 1 ? "All heads" : "All layers";
    this.part(".heads .title p").hidden = !isGrid;
    this.part(".heads").hidden = layers * heads === 1;
  }

  /**
   * @param {number} layer
   * @param {number} head
   */
  nameOf(layer, head) {
    const number = this.attention.first + layer;
    return this.data.measure === "rollout" ? `Rollout to layer ${number}` : `Layer ${number}, head ${head}`;
  }

  /**
   * Gives `canvas` a pixel for each cell or, past `most` along a side, for the largest of several.
   * @param {HTMLCanvasElement} canvas
   * @param {HeadMap} map
   * @param {number} most
   * @param {typeof level} depth
   */
  paint(canvas, { at, max }, most, depth) {
    const [queries, keys] = [this.attention.queries.length, this.attention.keys.length];
    const [height, width] = [Math.min(queries, most), Math.min(keys, most)];
    const largest = new Float32Array(width * height).fill(MASKED);
    for (let query = 0; query < queries; query++) {
      for (let key = 0; key < keys; key++) {
        const pixel = Math.floor((query * height) / queries) * width + Math.floor((key * width) / keys);
        largest[pixel] = Math.max(largest[pixel], at(query, key));
      }
    }
    const image = new ImageData(width, height);
    largest.forEach((value, pixel) => {
      if (value === MISSING) image.data.set([128, 128, 128, 96], 4 * pixel);
      else if (value !== MASKED) image.data.set([...this.shade(depth(value, max)), 255], 4 * pixel);
    });
    Object.assign(canvas, { width, height }).getContext("2d")?.putImageData(image, 0, 0);
    return canvas;
  }

  /** Draws all that depends on the head and the tokens. */
  draw() {
    const { layer, head, query, key } = this.resolved({ ...this.chosen, ...this.hovered });
    const { heads, queries, keys } = this.attention;
    const map = this.map(layer, head);
    const row = keys.map((_, key) => map.at(query, key));
    const value = row[key] === MASKED ? "masked" : row[key] === MISSING ? "missing" : row[key].toFixed(3);
    this.part(".map h2").textContent = this.nameOf(layer, head);
    this.part(".reading").replaceChildren(element("b", queries[query].name), " → ", element("b", keys[key].name), ` ${value}`);
    this.part(".most").textContent = map.max.toFixed(2);
    this.root.querySelectorAll(".sheet button").forEach((button, index) => {
      button.ariaPressed = String(index === this.chosen.layer * heads + this.chosen.head);
    });
    this.drawSentences(row, map.max, query);
    if (this.photo) this.drawPhoto(this.photo, row, query);
    else this.drawPlot(map, query, key);

    const bars = row.map((value, at) => ({ label: keys[at].name, value, text: value.toFixed(3), selected: at === key }));
    this.part(".ranking h2").replaceChildren(element("b", queries[query].name), " looks at");
    this.drawBars(".ranking", bars.filter(({ value }) => value >= 0), (value) => level(value, map.max));
    const { guesses, signal } = this.data;
    const outputs = signal?.outputs[signal.outputs.length > 1 ? queries[query].index : 0];
    this.part(".guesses").hidden = !outputs && guesses.bars.length === 0;
    this.part(".guesses h2").textContent = outputs ? "Outputs" : guesses.title;
    const scores = outputs?.map((value, index) => ({ label: String(index), value, text: value.toFixed(2) }));
    this.drawBars(".guesses", scores ?? guesses.bars);
    if (signal && this.attention.timed) this.drawSignal(signal, row, map.max, query);
  }

  /**
   * @param {number[]} row
   * @param {number} max
   * @param {number} query
   */
  drawSentences(row, max, query) {
    this.root.querySelectorAll(".sentence.keys span").forEach((word, key) => {
      const depth = level(row[key], max);
      const tint = depth >= 0.12 && this.shade(depth);
      word.setAttribute("style", tint ? `background: ${css(tint)}; color: ${inkOn(tint)}` : "");
      word.classList.toggle("masked", row[key] === MASKED);
    });
    this.root.querySelectorAll(`.sentence.${this.isSelf ? "keys" : "queries"} span`).forEach((word, index) => {
      word.classList.toggle("selected", index === query);
      if (index !== query || this.hovered.query !== undefined) return;
      // A long text scrolls within its box, by as little as shows the chosen word.
      const [{ offsetTop, offsetHeight }, box] = [/** @type {HTMLElement} */ (word), /** @type {HTMLElement} */ (word.parentElement)];
      if (this.scrolledTo === word) return;
      box.scrollTop = Math.min(offsetTop - 4, Math.max(box.scrollTop, offsetTop + offsetHeight + 4 - box.clientHeight));
      this.scrolledTo = word;
    });
  }

  /**
   * @param {HeadMap} map
   * @param {number} query
   * @param {number} key
   */
  drawPlot(map, query, key) {
    const [{ queries, keys }, { width: wide, height: tall }] = [this.attention, this.cell];
    const [width, height, cell] = [wide * keys.length, tall * queries.length, Math.min(wide, tall)];
    const context = surface(this.canvas(".plot canvas"), width, height);
    const pixels = this.paint(element("canvas"), map, Math.ceil(Math.max(width, height) * devicePixelRatio), level);
    context.imageSmoothingEnabled = false;
    context.drawImage(pixels, 0, 0, width, height);
    if (cell >= 12) {
      keys.forEach((_, column) => column && context.clearRect(column * wide - 0.5, 0, 1, height));
      queries.forEach((_, row) => row && context.clearRect(0, row * tall - 0.5, width, 1));
      const font = `11px ${getComputedStyle(this.main).fontFamily}`;
      Object.assign(context, { font, textAlign: "center", textBaseline: "middle" });
      queries.forEach((_, row) => keys.forEach((_, column) => {
        const value = map.at(row, column);
        const isNumbered = cell >= NUMBERED && value >= (row === query ? 0.005 : 0.095);
        context.fillStyle = value < 0 ? this.variable("line") : inkOn(this.shade(level(value, map.max)));
        const text = isNumbered ? value.toFixed(value < 0.995 ? 2 : 1).replace(/^0/, "") : value === MISSING ? "?" : "";
        if (value === MASKED) context.fillRect((column + 0.5) * wide - 1, (row + 0.5) * tall - 1, 2, 2);
        else context.fillText(text, (column + 0.5) * wide, (row + 0.5) * tall + 0.5);
      }));
    }
    Object.assign(context, { strokeStyle: this.variable("accent"), globalAlpha: 0.55 });
    context.strokeRect(0.5, query * tall, width - 1, tall);
    Object.assign(context, { lineWidth: 2, globalAlpha: 1 });
    context.strokeRect(key * wide, query * tall, wide, tall);

    // Where labels would touch, only every so-manieth is shown, and none beside the selected one.
    for (const [axis, selected, room] of /** @type {const} */ ([[".rows", query, LINE / tall], [".columns", key, (LINE + 2) / wide]])) {
      const step = Math.ceil(room);
      [...this.part(axis).children].forEach((label, index) => {
        label.classList.toggle("selected", index === selected);
        label.toggleAttribute("hidden", index !== selected && (index % step > 0 || Math.abs(index - selected) < step));
      });
    }
  }

  /**
   * Gives `canvas` the picture, `width` pixels wide, under the attention in `row`. Returns the largest.
   * @param {HTMLCanvasElement} canvas
   * @param {Photo} photo
   * @param {number[]} row
   * @param {number} width
   */
  paintPhoto(canvas, photo, row, width) {
    const [height, patches] = [Math.ceil((width * photo.height) / photo.width), row.slice(this.firstPatch(photo))];
    const most = Math.max(0, ...patches);
    const depths = patches.map((value) => level(Math.max(value, 0), most));
    const between = (/** @type {number} */ share, /** @type {number} */ length) => within(share * length - 0.5, length);
    const image = new ImageData(width, height);
    for (let pixel = 0; pixel < width * height; pixel++) {
      const [x, y] = [((pixel % width) + 0.5) / width, (Math.floor(pixel / width) + 0.5) / height];
      const [across, down] = [between(x, photo.columns), between(y, photo.rows)];
      const along = (/** @type {number} */ line) => {
        const start = line * photo.columns;
        return depths[start + Math.floor(across)] * (1 - (across % 1)) + depths[start + Math.ceil(across)] * (across % 1);
      };
      const at = 3 * (Math.floor(y * photo.height) * photo.width + Math.floor(x * photo.width));
      const light = (0.2126 * this.pixels[at] + 0.7152 * this.pixels[at + 1] + 0.0722 * this.pixels[at + 2]) / 255;
      image.data.set(tint(light, along(Math.floor(down)) * (1 - (down % 1)) + along(Math.ceil(down)) * (down % 1)), 4 * pixel);
      image.data[4 * pixel + 3] = 255;
    }
    Object.assign(canvas, { width, height }).getContext("2d")?.putImageData(image, 0, 0);
    return most;
  }

  /**
   * The picture under one head's attention, and a thumbnail of it under each head's for the chosen token.
   * @param {Photo} photo
   * @param {number[]} row
   * @param {number} query
   */
  drawPhoto(photo, row, query) {
    const [canvas, { heads, keys }] = [this.canvas(".photo"), this.attention];
    this.part(".most").textContent = this.paintPhoto(canvas, photo, row, photo.width).toFixed(3);
    const [context, patch] = [canvas.getContext("2d"), query - this.firstPatch(photo)];
    if (context && this.isSelf && patch >= 0) {
      const [wide, tall] = [canvas.width / photo.columns, canvas.height / photo.rows];
      Object.assign(context, { strokeStyle: "#5fd7d7", lineWidth: 2 });
      context.strokeRect((patch % photo.columns) * wide, Math.floor(patch / photo.columns) * tall, wide, tall);
    }
    if (this.painted === this.chosen.query) return;
    this.painted = this.chosen.query;
    this.root.querySelectorAll(".sheet canvas").forEach((thumbnail, index) => {
      const { at } = this.map(Math.floor(index / heads), index % heads);
      this.paintPhoto(/** @type {HTMLCanvasElement} */ (thumbnail), photo, keys.map((_, key) => at(this.painted, key)), DETAIL);
    });
  }

  /**
   * The longest bars, as many as the panel holds. Without `depth` they are not attention, and so are not warm.
   * @param {string} selector
   * @param {Bar[]} bars
   * @param {(value: number) => number} [depth]
   */
  drawBars(selector, bars, depth) {
    const list = this.part(`${selector} ol`);
    const longest = bars.sort((a, b) => b.value - a.value).slice(0, Math.floor(list.clientHeight / BAR));
    const least = Math.min(0, ...bars.map(({ value }) => value));
    const items = longest.map(({ label, value, text, selected }) => {
      const [item, bar] = [element("li"), element("i")];
      bar.style.width = `${(100 * (value - least)) / (longest[0].value - least) || 0}%`;
      bar.style.background = depth ? css(this.shade(Math.max(0.3, Math.min(depth(value), 0.85)))) : "var(--muted)";
      item.classList.toggle("selected", selected === true);
      item.append(element("span", label), bar, element("span", text));
      return item;
    });
    list.replaceChildren(...items);
  }

  /**
   * The channels as lines, over a band that is tinted by the weight on each stretch of frames.
   * @param {Signal} signal
   * @param {number[]} row
   * @param {number} max
   * @param {number} query
   */
  drawSignal({ channels }, row, max, query) {
    const canvas = this.canvas(".signal");
    const [width, height, band] = [canvas.clientWidth, canvas.clientHeight, 18];
    const [context, frame] = [surface(canvas, width, height), width / channels[0].length];
    const stretch = (/** @type {Token} */ { span }) => [span[0] * frame, (span[1] - span[0]) * frame];
    context.fillStyle = this.variable("card");
    context.fillRect(0, 0, width, height);
    // Stretches may overlap, so the heaviest go on last.
    for (const [key, value] of [...row.entries()].filter(([, value]) => value >= 0).sort((a, b) => a[1] - b[1])) {
      const [x, length] = stretch(this.attention.keys[key]);
      context.fillStyle = css(this.shade(level(value, max)));
      context.fillRect(x, height - band, length + 0.5, band);
    }
    const most = channels.flat().reduce((most, value) => Math.max(most, value), -Infinity);
    const least = channels.flat().reduce((least, value) => Math.min(least, value), Infinity);
    Object.assign(context, { strokeStyle: this.variable("muted"), lineWidth: 1.25, lineJoin: "round" });
    for (const channel of channels) {
      context.beginPath();
      channel.forEach((value, at) => {
        context.lineTo((at + 0.5) * frame, 8 + ((most - value) / (most - least) || 0) * (height - band - 16));
      });
      context.stroke();
    }
    const [x, length] = stretch(this.attention.queries[query]);
    Object.assign(context, { fillStyle: this.variable("accent"), globalAlpha: 0.18 });
    context.fillRect(x, 0, length, height - band);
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
