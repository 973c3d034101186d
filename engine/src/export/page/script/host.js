// The document around the page, which is the page's to change only if nothing else is in it.
import { element } from "./dom.js";

/** Whether the document's body shows `host` and nothing else. @param {HTMLElement} host */
export function isAlone(host) {
  const shows = (/** @type {Node} */ node) => (node instanceof Text ? node.data.trim() !== "" : node instanceof Element && node.localName !== "script");
  return host.parentNode === document.body && [...document.body.childNodes].every((node) => node === host || !shows(node));
}

/** Gives the document a title, a viewport and an empty icon, where it has none. @param {string} title */
export function furnish(title) {
  document.title ||= title;
  if (!document.querySelector("meta[name=viewport]")) {
    document.head.append(Object.assign(element("meta"), { name: "viewport", content: "width=device-width, initial-scale=1" }));
  }
  if (!document.querySelector("link[rel~=icon]")) document.head.append(Object.assign(element("link"), { rel: "icon", href: "data:," }));
}

/** The whole numbers that the address names after its `#`. */
export function readAddress() {
  const fields = [...new URLSearchParams(location.hash.slice(1))].filter(([, value]) => /^\d{1,9}$/.test(value));
  return new Map(fields.map(([name, value]) => [name, Number(value)]));
}

/** Puts `fields` in the address, and adds no step to the history. @param {Record<string, number | boolean | null>} fields */
export function writeAddress(fields) {
  const given = Object.entries(fields).filter(([, value]) => value !== null);
  const address = new URL(location.href);
  address.hash = given.map(([name, value]) => `${name}=${Number(value)}`).join("&");
  try {
    if (address.href !== location.href) history.replaceState(history.state, "", address);
  } catch (error) {
    // A sandbox refuses this, and so does a browser that is asked too often. The page works without.
    if (!(error instanceof DOMException)) throw error;
  }
}
