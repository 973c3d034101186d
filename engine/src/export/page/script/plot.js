// One head's map, with a row for each query and a column for each key.
import { css, inkOn, level } from "./colours.js";
import { MASKED, MISSING, coloured } from "./data.js";
import { brief, canvasIn, element, fill, indexAt, indexed, part, px, shareAt, surface, within } from "./dom.js";

/** In pixels: the largest cell, the least that holds a number, and the room that a label needs. */
const LARGEST = 64;
const NUMBERED = 26;
const LINE = 13;

export class Plot {
  /** @param {import("./page.js").Page} page */
  constructor(page) {
    this.panel = part(page.root, ".map");
    this.canvas = canvasIn(this.panel, "canvas");
    this.cell = { width: 0, height: 0 };
    /** The cells' colours, which stay while only the selection moves. */
    this.backdrop = element("canvas");
    /** What those depend on. @type {unknown[]} */
    this.painted = [];
    page.leadsTo(this.canvas, (event) => {
      const [[x, y], { queries, keys }] = [shareAt(event), page.weights.attention];
      return { query: within(Math.floor(y * queries.length), queries.length), key: within(Math.floor(x * keys.length), keys.length) };
    });
    page.leadsTo(part(this.panel, ".rows"), (event) => {
      const query = indexAt(event);
      return query === null ? null : { query, key: null };
    });
    page.leadsTo(part(this.panel, ".columns"), (event) => {
      const key = indexAt(event);
      return key === null ? null : { key };
    });
  }

  /** @param {import("./page.js").View} view */
  build({ weights, palette }) {
    if (this.panel.hidden) return;
    const [{ queries, keys }, plot] = [weights.attention, part(this.panel, ".plot")];
    const [ruler, width] = [surface(this.canvas, 1, 1), plot.clientWidth];
    ruler.font = `650 12px ${palette.font}`;
    const longest = (/** @type {import("./data.js").Token[]} */ tokens) => {
      return Math.ceil(Math.min(width / 5, Math.max(...tokens.map(({ name }) => ruler.measureText(name).width))));
    };
    const [rowLabel, columnLabel] = [longest(queries) + 1, longest(keys) + 1];
    const [left, top] = [rowLabel + 8, Math.ceil(0.82 * columnLabel) + 14];
    // The last column's label leans out to the right.
    const overhang = Math.min(columnLabel, ruler.measureText(keys[keys.length - 1].name).width) / 2;
    const room = Math.max(width - left - overhang, 1);
    // Cells are square, unless one axis is so long that the other would shrink to nothing.
    const [across, down] = [room / keys.length, Math.max(room, 640) / queries.length];
    const side = (/** @type {number} */ own) => {
      const fitting = Math.min(LARGEST, Math.max(Math.min(across, down), queries.length === keys.length ? 0 : Math.min(own, LINE + 2)));
      return fitting > 8 ? Math.floor(fitting) : fitting;
    };
    const cell = (this.cell = { width: side(across), height: side(down) });
    plot.style.height = px(top + cell.height * queries.length);
    Object.assign(this.canvas.style, { left: px(left), top: px(top), width: px(cell.width * keys.length), height: px(cell.height * queries.length) });

    const rows = queries.map(({ name }, query) => {
      const label = indexed(element("span", name), query);
      Object.assign(label.style, { top: px(top + (query + 0.5) * cell.height), width: px(rowLabel) });
      return label;
    });
    const columns = keys.map(({ name }, key) => {
      const label = indexed(element("span", name), key);
      Object.assign(label.style, { left: px(left + (key + 0.5) * cell.width - 2), top: px(top - 7), maxWidth: px(columnLabel) });
      return label;
    });
    part(plot, ".rows").replaceChildren(...rows);
    part(plot, ".columns").replaceChildren(...columns);
  }

  /** @param {import("./page.js").View} view */
  draw(view) {
    if (this.panel.hidden) return;
    const { weights, map, query, key, hides, palette } = view;
    const [{ queries, keys }, { width: wide, height: tall }] = [weights.attention, this.cell];
    const [width, height] = [wide * keys.length, tall * queries.length];
    const painted = [map, hides, palette, this.cell];
    if (painted.some((it, at) => it !== this.painted[at])) {
      const pooled = map.pooled(Math.ceil(Math.max(width, height) * devicePixelRatio), hides);
      fill(this.backdrop, coloured(pooled, palette.pixels, true), pooled.width);
      this.painted = painted;
    }
    const context = surface(this.canvas, width, height);
    context.imageSmoothingEnabled = false;
    context.drawImage(this.backdrop, 0, 0, width, height);
    if (Math.min(wide, tall) >= 12) this.drawCells(context, view);
    Object.assign(context, { strokeStyle: palette.accent, globalAlpha: 0.55 });
    context.strokeRect(0.5, query * tall, width - 1, tall);
    Object.assign(context, { lineWidth: 2, globalAlpha: 1 });
    context.strokeRect(key * wide, query * tall, wide, tall);

    // Where labels would touch, only every so-manieth is shown, and none beside the selected one.
    for (const [axis, selected, room] of /** @type {const} */ ([[".rows", query, LINE / tall], [".columns", key, (LINE + 2) / wide]])) {
      const step = Math.ceil(room);
      [...part(this.panel, axis).children].forEach((label, index) => {
        label.classList.toggle("selected", index === selected);
        label.classList.toggle("skipped", axis === ".columns" && hides && weights.special[index]);
        label.toggleAttribute("hidden", index !== selected && (index % step > 0 || Math.abs(index - selected) < step));
      });
    }
    const ramp = [0, 0.2, 0.4, 0.6, 0.8, 1].map((depth) => css(palette.shade(depth)));
    part(this.panel, ".legend i").style.background = `linear-gradient(to right, ${ramp.join()})`;
    part(this.panel, ".most").textContent = map.max(hides).toFixed(2);
  }

  /**
   * Parts the cells, and writes the larger numbers in them. A masked cell gets a dot.
   * @param {CanvasRenderingContext2D} context
   * @param {import("./page.js").View} view
   */
  drawCells(context, { weights, map, query, hides, palette }) {
    const [{ queries, keys }, { width: wide, height: tall }, max] = [weights.attention, this.cell, map.max(hides)];
    keys.forEach((_, column) => column && context.clearRect(column * wide - 0.5, 0, 1, tall * queries.length));
    queries.forEach((_, row) => row && context.clearRect(0, row * tall - 0.5, wide * keys.length, 1));
    Object.assign(context, { font: `11px ${palette.font}`, textAlign: "center", textBaseline: "middle" });
    queries.forEach((_, row) => keys.forEach((_, column) => {
      const [value, x, y] = [map.at(row, column), (column + 0.5) * wide, (row + 0.5) * tall];
      const isNumbered = Math.min(wide, tall) >= NUMBERED && value >= (row === query ? 0.005 : 0.095);
      if (value >= 0 && !isNumbered) return;
      const isHidden = hides && weights.special[column];
      context.fillStyle = value < 0 ? palette.line : isHidden ? palette.muted : inkOn(palette.shade(level(value, max)));
      if (value === MASKED) context.fillRect(x - 1, y - 1, 2, 2);
      else context.fillText(value === MISSING ? "?" : brief(value), x, y + 0.5);
    }));
  }
}
