// The keyboard.
import { within } from "./dom.js";

/**
 * What a key does on `page`, if it is one of its keys.
 * @param {import("./page.js").Page} page
 * @param {KeyboardEvent} event
 */
export function commandFor(page, event) {
  // Many keyboards type brackets with AltGr, which is Ctrl and Alt together.
  if (event.metaKey || event.ctrlKey !== event.altKey) return undefined;
  const { attention, layer, head, mean, query } = page.chosen;
  const { weights, photo, key, isPair } = page.view(page.chosen);
  const { layers, heads } = weights.attention;
  const toHead = (/** @type {number} */ step) => {
    const index = within(layer * heads + head + step, layers * heads);
    page.choose({ layer: Math.floor(index / heads), head: index % heads, mean: false });
  };
  /** @type {Record<string, (() => void) | undefined>} */
  const commands = {
    ArrowUp: () => page.choose({ query: query - 1 }),
    ArrowDown: () => page.choose({ query: query + 1 }),
    ArrowLeft: () => page.choose({ key: key - 1 }),
    ArrowRight: () => page.choose({ key: key + 1 }),
    // With nothing to clear, the key is the host's.
    Escape: isPair || page.isPicking ? () => page.choose({ key: null }) : undefined,
    "[": () => page.choose({ layer: layer - 1, mean: false }),
    "]": () => page.choose({ layer: layer + 1, mean: false }),
    ",": () => toHead(-1),
    ".": () => toHead(1),
    "*": () => page.choose({ mean: !mean }),
    a: () => page.choose({ attention: (attention + 1) % page.data.attentions.length, key: null }),
    s: () => page.toggle("hides"),
    d: () => page.setDark(!page.isDark),
  };
  if (photo && weights.isSelf) {
    for (const [name, step] of Object.entries({ ArrowUp: -photo.columns, ArrowDown: photo.columns, ArrowLeft: -1, ArrowRight: 1 })) {
      commands[name] = () => page.choose({ query: query + step });
    }
  }
  return commands[event.key];
}
