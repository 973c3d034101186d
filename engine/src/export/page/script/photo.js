// A picture, painted under the attention that its patches get.
import { along, level, mix, packed } from "./colours.js";
import { bytes } from "./data.js";
import { canvasIn, fill, shareAt, within } from "./dom.js";

/** Attention over a picture has these colours on either background. @type {import("./colours.js").Colour[]} */
const GLOW = [[19, 19, 28], [53, 42, 102], [111, 48, 144], [176, 60, 140], [230, 92, 110], [252, 154, 98], [253, 226, 168]];
/** How many steps of lightness, and of attention, have a colour of their own. */
const TONES = 128;

/**
 * A pixel of this lightness under attention, both from 0 to 1, as `Overlay::tint` paints it.
 * @param {number} light
 * @param {number} depth
 */
function glow(light, depth) {
  const lit = mix([0, 0, 0], along(GLOW, depth), Math.min(1, 0.55 + 0.7 * light));
  return mix(mix([8, 8, 12], [140, 140, 152], light), lit, Math.min(0.95, 1.25 * depth));
}

export class Picture {
  /** @param {import("./page.js").Page} page */
  constructor(page) {
    this.canvas = canvasIn(page.root, ".photo");
    this.pixels = bytes(page.data.photo?.pixels ?? "");
    const tone = (/** @type {unknown} */ _, /** @type {number} */ at) => packed(glow(Math.floor(at / TONES) / (TONES - 1), (at % TONES) / (TONES - 1)));
    this.tones = Uint32Array.from({ length: page.data.photo ? TONES * TONES : 0 }, tone);
    page.leadsTo(this.canvas, (event) => {
      const [{ data: { photo }, weights }, [x, y]] = [page, shareAt(event)];
      if (!photo) return null;
      const { rows, columns } = photo;
      const patch = weights.attention.keys.length - rows * columns + within(Math.floor(y * rows), rows) * columns + within(Math.floor(x * columns), columns);
      return weights.isSelf ? page.pointingAt(patch, event) : { key: patch };
    });
  }

  /**
   * Gives `canvas` the picture, `width` pixels wide, under the attention in `row`.
   * @param {HTMLCanvasElement} canvas
   * @param {import("./data.js").Photo} photo
   * @param {number[]} row
   * @param {number} width
   */
  paint(canvas, photo, row, width) {
    const [height, patches] = [Math.ceil((width * photo.height) / photo.width), row.slice(-photo.rows * photo.columns)];
    const most = Math.max(0, ...patches);
    const depths = patches.map((value) => level(Math.max(value, 0), most));
    /** @type {(line: number, across: number) => number} */
    const between = (line, across) => {
      const start = line * photo.columns;
      return depths[start + Math.floor(across)] * (1 - (across % 1)) + depths[start + Math.ceil(across)] * (across % 1);
    };
    const image = new Uint32Array(width * height);
    for (let pixel = 0; pixel < image.length; pixel++) {
      const x = ((pixel % width) + 0.5) / width;
      const y = (Math.floor(pixel / width) + 0.5) / height;
      const across = within(x * photo.columns - 0.5, photo.columns);
      const down = within(y * photo.rows - 0.5, photo.rows);
      const at = 3 * (Math.floor(y * photo.height) * photo.width + Math.floor(x * photo.width));
      const light = (0.2126 * this.pixels[at] + 0.7152 * this.pixels[at + 1] + 0.0722 * this.pixels[at + 2]) / 255;
      const depth = between(Math.floor(down), across) * (1 - (down % 1)) + between(Math.ceil(down), across) * (down % 1);
      image[pixel] = this.tones[Math.round(light * (TONES - 1)) * TONES + Math.round(depth * (TONES - 1))];
    }
    fill(canvas, image, width);
  }

  /** @param {import("./page.js").View} view */
  draw({ weights, photo, row, query, key, isPair }) {
    if (!photo) return;
    this.paint(this.canvas, photo, row, photo.width);
    const context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    const [wide, tall] = [this.canvas.width / photo.columns, this.canvas.height / photo.rows];
    const outline = (/** @type {number} */ token, /** @type {number[]} */ dashes) => {
      const patch = token - (row.length - photo.rows * photo.columns);
      Object.assign(context, { strokeStyle: "#5fd7d7", lineWidth: 2 }).setLineDash(dashes);
      if (patch >= 0) context.strokeRect((patch % photo.columns) * wide, Math.floor(patch / photo.columns) * tall, wide, tall);
    };
    if (weights.isSelf) outline(query, []);
    if (isPair) outline(key, [3, 3]);
  }
}
