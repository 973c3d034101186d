// A network's input as lines, over a band that is tinted by the weight on each stretch of frames.
import { css, level } from "./colours.js";
import { canvasIn, shareAt, surface } from "./dom.js";

/** The height of the band, in pixels. */
const BAND = 18;

export class SignalChart {
  /** @param {import("./page.js").Page} page */
  constructor(page) {
    this.canvas = canvasIn(page.root, ".signal");
    this.channels = page.data.signal?.channels ?? [];
    page.leadsTo(this.canvas, (event) => {
      const frame = shareAt(event)[0] * this.channels[0].length;
      const nearest = (/** @type {import("./data.js").Token[]} */ tokens) => {
        const distances = tokens.map(({ span }) => Math.abs((span[0] + span[1]) / 2 - frame));
        return distances.lastIndexOf(Math.min(...distances));
      };
      const { queries, keys } = page.weights.attention;
      return page.pointsAtKey(event) ? { key: nearest(keys) } : { query: nearest(queries), key: null };
    });
  }

  /** @param {import("./page.js").View} view */
  draw({ weights, row, textMax, query, hides, palette }) {
    if (this.canvas.hidden) return;
    const [{ canvas, channels }, { queries, keys }] = [this, weights.attention];
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const [context, frame] = [surface(canvas, width, height), width / channels[0].length];
    const stretch = (/** @type {import("./data.js").Token} */ { span }) => [span[0] * frame, (span[1] - span[0]) * frame];
    // Stretches may overlap, so the heaviest go on last.
    const shown = [...row.entries()].filter(([key, value]) => value >= 0 && !(hides && weights.special[key]));
    for (const [key, value] of shown.sort((a, b) => a[1] - b[1])) {
      const [x, length] = stretch(keys[key]);
      context.fillStyle = css(palette.shade(level(value, textMax)));
      context.fillRect(x, height - BAND, length + 0.5, BAND);
    }
    const most = channels.flat().reduce((most, value) => Math.max(most, value), -Infinity);
    const least = channels.flat().reduce((least, value) => Math.min(least, value), Infinity);
    Object.assign(context, { strokeStyle: palette.muted, lineWidth: 1.25, lineJoin: "round" });
    for (const channel of channels) {
      context.beginPath();
      channel.forEach((value, at) => {
        context.lineTo((at + 0.5) * frame, 8 + ((most - value) / (most - least) || 0) * (height - BAND - 16));
      });
      context.stroke();
    }
    const [x, length] = stretch(queries[query]);
    Object.assign(context, { fillStyle: palette.accent, globalAlpha: 0.18 });
    context.fillRect(x, 0, length, height - BAND);
  }
}
