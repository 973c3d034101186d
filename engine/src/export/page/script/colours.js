// The colours of weights, in light and in dark.

/** @typedef {[number, number, number]} Colour */

export const css = (/** @type {Colour} */ colour) => `rgb(${colour.join(" ")})`;
export const inkOn = (/** @type {Colour} */ [r, g, b]) => (0.3 * r + 0.59 * g + 0.11 * b > 140 ? "#14141c" : "#ffffff");
/** Colour follows the square root, or one large weight would black out the others. */
export const level = (/** @type {number} */ value, /** @type {number} */ max) => Math.sqrt(value / max) || 0;
/** A colour as one element of an image. */
export const packed = (/** @type {Colour} */ [r, g, b], alpha = 255) => (r | (g << 8) | (b << 16) | (alpha << 24)) >>> 0;

/** @type {(from: Colour, to: Colour, share: number) => Colour} */
export const mix = ([r, g, b], [r2, g2, b2], share) => [r + (r2 - r) * share, g + (g2 - g) * share, b + (b2 - b) * share];

/** The colour at `depth`, from 0 to 1, along a ramp. @param {Colour[]} stops @param {number} depth */
export function along(stops, depth) {
  const at = Math.min(depth, 1) * (stops.length - 1);
  return mix(stops[Math.floor(at)], stops[Math.ceil(at)], at % 1);
}

/** The theme that the style sheet gives an element. */
export class Palette {
  /** @param {HTMLElement} main */
  constructor(main) {
    const style = getComputedStyle(main);
    const variable = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
    this.page = variable("page");
    this.line = variable("line");
    this.muted = variable("muted");
    this.accent = variable("accent");
    this.font = style.fontFamily;
    const parse = (/** @type {string} */ hex) => /** @type {Colour} */ ([1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));
    const stops = variable("ramp").split(/\s+/).map(parse);
    this.shades = Array.from({ length: 256 }, (_, step) => /** @type {Colour} */ (along(stops, step / 255).map(Math.round)));
    this.pixels = Uint32Array.from(this.shades, (shade) => packed(shade));
  }

  /** @param {number} depth from 0 to 1 */
  shade(depth) {
    return this.shades[Math.round(255 * Math.min(depth, 1))];
  }

  /** A style that tints an element, and keeps its text readable. @param {number} depth */
  tint(depth) {
    return `background: ${css(this.shade(depth))}; color: ${inkOn(this.shade(depth))}`;
  }
}
