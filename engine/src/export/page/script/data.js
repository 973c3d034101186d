// What `data.rs` writes, and the weights within it.
import { packed } from "./colours.js";

/**
 * @typedef {{text: string, gap: string, name: string, index: number, special: boolean, unknown: string | null,
 *   unseen: boolean, span: [number, number]}} Token
 * @typedef {{rows: [number, number], peaks: number[], cells: string, omitted: string}} Cells
 * @typedef {Cells & {kind: string, name: string, first: number, layers: number, heads: number, timed: boolean,
 *   pictured: boolean, long: boolean, queries: Token[], keys: Token[], reply: number | null, absent: string[],
 *   mean: Cells | null}} Attention
 * @typedef {{label: string, value: number, text: string}} Bar
 * @typedef {{title: string, token?: string, bars: Bar[]}} Guesses
 * @typedef {{channels: number[][], outputs: number[][]}} Signal
 * @typedef {{width: number, height: number, pixels: string, rows: number, columns: number}} Photo
 * @typedef {{attention: number, layer: number, head: number, mean: boolean, query: number, key: number | null}} Place
 * @typedef {{model: string, details: string[], measure: string, caveat: string, notes: string[],
 *   attentions: Attention[], guesses: Guesses, blanks: (Guesses & {index: number})[],
 *   signal: Signal | null, photo: Photo | null, opening: Place}} Data
 */

/** A map at a lower resolution, in steps. @typedef {{steps: Int32Array, width: number, most: number}} Pooled */

const STEPS = 0xfffd;
/** What a map holds in place of a number. */
export const MISSING = -1;
export const MASKED = -2;
/** The most pixels along a thumbnail's side. */
export const DETAIL = 48;

/** @param {string} base64 */
export function bytes(base64) {
  const letters = atob(base64);
  const all = new Uint8Array(letters.length);
  for (let at = 0; at < all.length; at++) all[at] = letters.charCodeAt(at);
  return all;
}

/** One head's map, or the mean of them all. Of a long text, a head has only the rows from `first` up to `end`. */
export class HeadMap {
  /**
   * @param {Weights} weights
   * @param {{rows: [number, number], peak: number, steps: Uint16Array, omitted: Float32Array}} held
   */
  constructor(weights, { rows, peak, steps, omitted }) {
    this.weights = weights;
    this.first = rows[0];
    this.end = rows[1];
    this.unit = peak / STEPS;
    this.steps = steps;
    this.omitted = omitted;
    /** With the special tokens and without. @type {Pooled[]} */
    this.thumbnails = [];
  }

  /** @param {number} query @param {number} key */
  at(query, key) {
    if (query < this.first || query >= this.end) return MISSING;
    const steps = this.steps[(query - this.first) * this.weights.attention.keys.length + key];
    return steps > STEPS ? STEPS - steps : steps * this.unit;
  }

  /** @param {number} query */
  row(query) {
    return this.weights.attention.keys.map((_, key) => this.at(query, key));
  }

  /** What `query` gave to the tokens that the export left out. @param {number} query */
  omittedBy(query) {
    return this.omitted[query - this.first] ?? 0;
  }

  /** The largest value. @param {boolean} hides whether to pass over special tokens */
  max(hides) {
    return this.thumbnail(hides).most * this.unit;
  }

  /** @param {boolean} hides */
  thumbnail(hides) {
    return (this.thumbnails[Number(hides)] ??= this.pooled(DETAIL, hides));
  }

  /**
   * A pixel for each cell or, past `side` along a side, for the largest of several.
   * @param {number} side
   * @param {boolean} hides
   * @param {number} from the first row
   * @returns {Pooled}
   */
  pooled(side, hides, from = 0, to = this.weights.attention.queries.length) {
    const { steps: cells, first, end, weights } = this;
    const keys = weights.attention.keys.length;
    const [height, width] = [Math.min(to - from, side), Math.min(keys, side)];
    const [steps, columns] = [new Int32Array(width * height).fill(MASKED), weights.columns(width, hides)];
    let most = 0;
    for (let query = from; query < to; query++) {
      const line = Math.floor(((query - from) * height) / (to - from)) * width;
      const start = (query - first) * keys;
      const isHeld = query >= first && query < end;
      for (let key = 0; key < keys; key++) {
        if (columns[key] < 0) continue;
        const cell = isHeld ? cells[start + key] : STEPS - MISSING;
        const value = cell > STEPS ? STEPS - cell : cell;
        if (value > steps[line + columns[key]]) steps[line + columns[key]] = value;
        if (value > most) most = value;
      }
    }
    return { steps, width, most };
  }
}

/**
 * The pixels of a pooled map. A masked cell is clear, and a missing one is grey.
 * @param {Pooled} pooled
 * @param {Uint32Array} ramp
 * @param {boolean} isRooted whether colour follows the square root
 */
export function coloured({ steps, most }, ramp, isRooted) {
  const [pixels, grey, scale] = [new Uint32Array(steps.length), packed([128, 128, 128], 96), 1 / (most || 1)];
  for (let at = 0; at < steps.length; at++) {
    const share = Math.min(steps[at] * scale, 1);
    if (steps[at] >= 0) pixels[at] = ramp[Math.round(255 * (isRooted ? Math.sqrt(share) : share))];
    else if (steps[at] === MISSING) pixels[at] = grey;
  }
  return pixels;
}

/** All the maps of one attention. */
export class Weights {
  /** @param {Attention} attention */
  constructor(attention) {
    const { kind, queries, keys, long, rows, mean } = attention;
    this.attention = attention;
    /** Whether the queries are the keys, so that one sentence shows both. */
    this.isSelf = kind !== "cross" && queries.length === keys.length;
    /** Whether each head has every row. */
    this.isWhole = rows[1] - rows[0] === queries.length;
    /** A decoder's first token and a long text's line breaks soak up spare weight, as special tokens do. */
    this.special = keys.map(({ special, index, text }) => special || (kind === "decoder" && index === 0) || (long && /^\s*\n\s*$/.test(text)));
    this.maps = this.unpack(attention);
    this.mean = mean && this.unpack(mean)[0];
    /** @type {Map<string, Int32Array>} */
    this.pooledColumns = new Map();
  }

  /** @param {Cells} held @returns {HeadMap[]} */
  unpack({ rows, peaks, cells, omitted }) {
    const [steps, rest] = [new Uint16Array(bytes(cells).buffer), new Float32Array(bytes(omitted).buffer)];
    const [height, size] = [rows[1] - rows[0], steps.length / peaks.length];
    return peaks.map((peak, at) => {
      return new HeadMap(this, { rows, peak, steps: steps.subarray(at * size, (at + 1) * size), omitted: rest.subarray(at * height, (at + 1) * height) });
    });
  }

  /** Whether single heads have the row of `query`. @param {number} query */
  holds(query) {
    return query >= this.attention.rows[0] && query < this.attention.rows[1];
  }

  /** Each key's column among `width`, or -1 if it is hidden. @param {number} width @param {boolean} hides */
  columns(width, hides) {
    const [name, { special }] = [`${width} ${hides}`, this];
    const columns = this.pooledColumns.get(name) ?? Int32Array.from(special, (is, key) => (hides && is ? -1 : Math.floor((key * width) / special.length)));
    this.pooledColumns.set(name, columns);
    return columns;
  }

  /** Every head's index and weight for one pair, strongest first. @param {number} query @param {number} key */
  ranked(query, key) {
    const each = this.maps.map((map, index) => ({ index, value: map.at(query, key) }));
    return each.filter(({ value }) => value >= 0).sort((a, b) => b.value - a.value);
  }
}
