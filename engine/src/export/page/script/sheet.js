// Every head at once: as thumbnails or, once two tokens are chosen, tinted and ranked by that pair.
import { headName } from "./captions.js";
import { DETAIL, coloured } from "./data.js";
import { brief, element, fill, indexAt, indexed, named, numbers, part } from "./dom.js";

/** How many of a pair's strongest heads get a button. */
const BEST = 5;
/** The pixels along a strip, which shows one row of a long text. */
const STRIP = 16;
/** A pair that no head gives this much gets no deep colour. */
const FAINT = 0.05;

export class Sheet {
  /** @param {import("./page.js").Page} page */
  constructor(page) {
    this.page = page;
    this.panel = part(page.root, ".heads");
    this.grid = part(this.panel, ".sheet");
    this.best = part(page.root, ".best");
    this.best.append(...numbers(BEST).map(() => Object.assign(element("button"), { className: "pill" })));
    /** @type {{button: HTMLElement, canvas: HTMLCanvasElement, cover: HTMLElement}[]} */
    this.tiles = [];
    /** What the tiles depend on. @type {unknown[]} */
    this.painted = [];
    for (const target of [this.grid, this.best]) {
      page.leadsTo(target, (event) => {
        const index = indexAt(event);
        return index === null ? null : page.headAt(index);
      });
    }
  }

  /** A lone layer, or a lone head in each, flows over several lines. @param {import("./page.js").View} view */
  build({ weights: { attention } }) {
    const { first, layers, heads } = attention;
    const isGrid = layers > 1 && heads > 1;
    this.tiles = numbers(layers * heads).map((index) => {
      const [button, canvas, cover] = [indexed(element("button"), index), element("canvas"), element("i")];
      Object.assign(button, { title: headName(this.page.data, attention, index), tabIndex: -1 });
      button.append(Object.assign(canvas, { width: 1, height: 1 }), cover, isGrid ? "" : String(layers > 1 ? first + index : index));
      return { button, canvas, cover };
    });
    const nodes = document.createDocumentFragment();
    if (isGrid) nodes.append(...["", ...numbers(heads)].map((head) => element("span", String(head))));
    this.tiles.forEach(({ button }, index) => {
      if (isGrid && index % heads === 0) nodes.append(element("span", String(first + index / heads)));
      nodes.append(button);
    });
    this.grid.replaceChildren(nodes);
    this.grid.style.gridTemplateColumns = isGrid ? `16px repeat(${heads}, minmax(20px, 104px))` : "repeat(auto-fill, minmax(72px, 1fr))";
    part(this.panel, ".axes").hidden = !isGrid;
    this.panel.hidden = layers * heads === 1;
    this.painted = [];
  }

  /** It follows what was chosen, and not the pointer. @param {import("./page.js").View} chosen */
  draw(chosen) {
    const { weights, photo, index, query, key, isPair, hides, palette } = chosen;
    const isStrips = weights.attention.long && !this.page.settings.map;
    const painted = [palette, hides, photo, isStrips, isPair && key, (isPair || isStrips || photo !== null) && query];
    if (painted.some((it, at) => it !== this.painted[at])) {
      this.painted = painted;
      this.grid.classList.toggle("strips", isStrips);
      this.grid.classList.toggle("idle", !weights.holds(query) && (isPair || isStrips || photo !== null));
      if (isPair) this.paintPair(chosen);
      else this.paintThumbnails(chosen, isStrips);
    }
    for (const button of [...this.tiles.map(({ button }) => button), .../** @type {NodeListOf<HTMLElement>} */ (this.best.childNodes)]) {
      const pressed = String(Number(button.dataset.index) === index);
      if (button.getAttribute("aria-pressed") !== pressed) button.setAttribute("aria-pressed", pressed);
    }
  }

  /** @param {import("./page.js").View} view @param {boolean} isStrips whether each shows only the chosen row */
  paintThumbnails({ weights, photo, query, hides, palette }, isStrips) {
    const { heads, queries } = weights.attention;
    // Strips share a scale, so that the heads which look hardest stand out.
    const strips = isStrips ? weights.maps.map((map) => map.pooled(STRIP, hides, query, query + 1)) : [];
    const most = strips.reduce((most, strip, index) => Math.max(most, strip.most * weights.maps[index].unit), 0);
    this.tiles.forEach(({ canvas, cover }, index) => {
      const map = weights.maps[index];
      cover.hidden = true;
      if (photo) return this.page.picture.paint(canvas, photo, map.row(query), DETAIL);
      const pooled = isStrips ? { ...strips[index], most: most / map.unit } : map.thumbnail(hides);
      fill(canvas, coloured(pooled, palette.pixels, false), pooled.width);
    });
    this.best.hidden = true;
    part(this.panel, "h2").textContent = heads > 1 ? "All heads" : "All layers";
    const name = element("bdi", queries[query].name);
    const about = photo ? ["Where ", name, " looks in each."] : isStrips ? ["Where ", name, " looks, from the text's start to its end."] : ["Each is a small map. Choose one to see it."];
    part(this.panel, ".about").replaceChildren(...(weights.holds(query) || !(photo || isStrips) ? about : ["This page has none for ", name, "."]));
  }

  /** @param {import("./page.js").View} view */
  paintPair({ weights, query, key, palette }) {
    const [{ first, heads, queries, keys }, ranked] = [weights.attention, weights.ranked(query, key)];
    const most = Math.max(ranked[0]?.value ?? 0, FAINT);
    this.tiles.forEach(({ cover }, index) => {
      const value = weights.maps[index].at(query, key);
      Object.assign(cover, { hidden: false, textContent: value >= most / 5 ? brief(value) : "" });
      cover.setAttribute("style", value < 0 ? `background: ${palette.line}` : palette.tint(value / most));
    });
    /** @type {NodeListOf<HTMLElement>} */ (this.best.childNodes).forEach((button, place) => {
      button.hidden = place >= ranked.length;
      if (button.hidden) return;
      const { index, value } = ranked[place];
      const name = heads > 1 ? `L${first + Math.floor(index / heads)} H${index % heads}` : `L${first + index}`;
      indexed(button, index).replaceChildren(name, element("span", value.toFixed(value < FAINT ? 3 : 2)));
      button.ariaLabel = `${headName(this.page.data, weights.attention, index)}: ${value.toFixed(3)}`;
    });
    this.best.hidden = ranked.length === 0 || weights.maps.length === 1;
    part(this.panel, "h2").replaceChildren(named(queries[query].name), " → ", named(keys[key].name));
    part(this.panel, ".about").textContent = `Each ${heads > 1 ? "head" : "layer"} is tinted by this pair alone.`;
  }
}
