// Small helpers for the document. Other people's text reaches it only as text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 */
export function element(tag, text = "") {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

/** A token's name within a line of ours, whose order its own direction cannot change. @param {string} name */
export function named(name) {
  return Object.assign(element("b", name), { dir: "auto" });
}

/** @type {(root: ParentNode, selector: string) => HTMLElement} */
export const part = (root, selector) => /** @type {HTMLElement} */ (root.querySelector(selector));
/** @type {(root: ParentNode, selector: string) => HTMLCanvasElement} */
export const canvasIn = (root, selector) => /** @type {HTMLCanvasElement} */ (root.querySelector(selector));

export const px = (/** @type {number} */ length) => `${length}px`;
export const count = (/** @type {number} */ n, /** @type {string} */ noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
export const capital = (/** @type {string} */ text) => text[0].toUpperCase() + text.slice(1);
export const within = (/** @type {number} */ index, /** @type {number} */ length) => Math.max(0, Math.min(index, length - 1));
export const numbers = (/** @type {number} */ length) => Array.from({ length }, (_, index) => index);
/** A weight in the least room: `.25`. */
export const brief = (/** @type {number} */ value) => value.toFixed(value < 0.995 ? 2 : 1).replace(/^0/, "");

/** Marks `target` as standing for the token or the head `index`. @param {HTMLElement} target @param {number} index */
export function indexed(target, index) {
  target.dataset.index = String(index);
  return target;
}

/** The index of the marked element that `event` happened in. @param {Event} event */
export function indexAt({ target }) {
  const marked = target instanceof Element ? target.closest("[data-index]") : null;
  return marked instanceof HTMLElement ? Number(marked.dataset.index) : null;
}

/** How far across and down its target a pointer is, from 0 to 1. @param {MouseEvent} event */
export function shareAt({ currentTarget, clientX, clientY }) {
  const { left, top, width, height } = /** @type {Element} */ (currentTarget).getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height];
}

/**
 * The context of a canvas that is cleared and sharp at this size.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function surface(canvas, width, height) {
  [canvas.width, canvas.height] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Gives `canvas` these pixels, each of which holds its four bytes.
 * @param {HTMLCanvasElement} canvas
 * @param {Uint32Array<ArrayBuffer>} pixels
 * @param {number} width
 */
export function fill(canvas, pixels, width) {
  const image = new ImageData(new Uint8ClampedArray(pixels.buffer), width);
  if (canvas.width !== width || canvas.height !== image.height) Object.assign(canvas, { width, height: image.height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}
