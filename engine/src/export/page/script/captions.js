// All that the page says in words: what is shown, what to do, and what is left out.
import { MASKED, MISSING } from "./data.js";
import { capital, count, element, named, part } from "./dom.js";

/** The most names in a list within a sentence. */
const LISTED = 4;

/**
 * @param {import("./data.js").Data} data
 * @param {import("./data.js").Attention} attention
 * @param {number | null} index a head's, counted through the layers, or null for the mean
 */
export function headName({ measure }, { first, layers, heads }, index) {
  if (measure === "rollout") return `Rollout to layer ${first + (index ?? layers - 1)}`;
  return index === null ? "Mean of all heads" : `Layer ${first + Math.floor(index / heads)}, head ${index % heads}`;
}

/** What a reader would call one token. @param {import("./data.js").Attention} attention */
const nounFor = ({ pictured, timed }) => (pictured ? "patch" : timed ? "moment" : "word");

/** @param {string[]} names */
function listed(names) {
  const distinct = [...new Set(names)];
  const shown = distinct.slice(0, LISTED).flatMap((name, at) => [at > 0 ? ", " : "", element("bdi", name)]);
  return distinct.length > LISTED ? [...shown, ` and ${distinct.length - LISTED} more`] : shown;
}

export class Captions {
  /** @param {import("./page.js").Page} page */
  constructor(page) {
    const { data, root } = page;
    this.page = page;
    part(root, "h1").textContent = data.model;
    part(root, ".notes").textContent = data.notes.map((note) => `Note: ${note}.`).join(" ");
    part(root, ".caveat").textContent = `${capital(data.measure)}: ${data.caveat[0].toLowerCase()}${data.caveat.slice(1)}`;
  }

  /** @param {import("./page.js").View} view */
  build({ weights }) {
    const [{ data, root }, { attention }] = [this.page, weights];
    const { layers, heads, keys, queries, rows, absent, pictured, timed } = attention;
    const [isRollout, noun] = [data.measure === "rollout", nounFor(attention)];
    const facts = [count(layers, "layer"), ...(isRollout ? [] : [count(heads, "head")]), count(keys.length, "token")];
    part(root, ".facts").textContent = [...facts, ...data.details].join(" · ");

    const input = pictured ? "a picture" : timed ? "a signal" : "a text";
    const ways = isRollout || layers * heads === 1 ? "" : `, in ${layers * heads} ways called heads`;
    const marked = timed ? "marked" : pictured ? "chosen" : "outlined";
    part(root, ".intro").textContent =
      `This is attention: as the model reads ${input}, each ${noun} looks at the others${ways}. ` +
      `Colour shows where the ${marked} ${noun} looks.`;

    const all = [...keys, ...queries];
    const unknown = all.find((token) => token.unknown)?.unknown;
    const unit = isRollout ? "layers" : "heads";
    const held = pictured || timed ? `${queries[rows[0]].name} to ${queries[rows[1] - 1].name}` : `the ${count(rows[1] - rows[0], "underlined token")}`;
    part(root, ".remarks").replaceChildren(
      ...(absent.length > 0 ? ["This export leaves out ", ...listed(absent), ", so a row's weights may not add up to 1. "] : []),
      unknown ? `The model has no token for the text that is marked ${unknown}, and saw only that. ` : "",
      all.some((token) => token.unseen && !token.unknown) ? "A wavy line marks a word that the model never saw in training. " : "",
      weights.isWhole ? "" : `To stay small, this page has single ${unit} only for ${held}. The others show the ${headName(data, attention, null).toLowerCase()}.`,
    );
    part(root, ".remarks").normalize();
  }

  /** @param {import("./page.js").View} view */
  draw(view) {
    const [{ data, root }, { weights, map, index, row, query, key, hides }] = [this.page, view];
    const { queries, keys, absent } = weights.attention;
    const value = row[key] === MASKED ? "masked" : row[key] === MISSING ? "missing" : row[key].toFixed(3);
    const isHidden = hides && weights.special[key] && row[key] >= 0;
    part(root, ".reading").replaceChildren(named(queries[query].name), " → ", named(keys[key].name), ` ${value}${isHidden ? " (hidden)" : ""}`);
    part(root, ".stage h2").textContent = headName(data, weights.attention, index);

    const hidden = row.reduce((sum, value, at) => sum + (hides && weights.special[at] ? Math.max(value, 0) : 0), map.omittedBy(query));
    const where = [...(hides && weights.special.includes(true) ? ["hidden"] : []), ...(absent.length > 0 ? ["left out"] : [])];
    part(root, ".rest").textContent = where.length > 0 ? `${hidden.toFixed(3)} goes to tokens that are ${where.join(" or ")}.` : "";
  }

  /** Says what to do next. It follows what was chosen, and not the pointer. @param {import("./page.js").View} chosen */
  guide({ weights, query, key, isPair }) {
    const [{ root, isPicking }, noun] = [this.page, nounFor(weights.attention)];
    const [verb, button] = [matchMedia("(hover: none)").matches ? "Tap" : "Click", part(root, ".pair")];
    const isMasked = isPair && (weights.mean ?? weights.maps[0]).at(query, key) === MASKED;
    const hasHeads = weights.maps.length > 1;
    let guide = `${verb} a ${noun} to see where it looks.`;
    if (isPicking) guide = `Now ${verb.toLowerCase()} the ${noun} that is looked at.`;
    else if (isMasked) guide = `The model may not look from the first ${noun} to the second.`;
    else if (isPair && !weights.holds(query)) guide = `This page has no single heads for the first ${noun}.`;
    else if (isPair && hasHeads) guide = "Strongest in";
    part(root, ".guide").textContent = guide;
    part(root, ".prompt").classList.toggle("picking", isPicking);
    button.textContent = isPicking ? "Cancel" : isPair ? "Clear" : `Pick a second ${noun}`;
    button.title = isPicking || isPair ? "" : `Find the heads in which one ${noun} looks most at another`;
    button.classList.toggle("inviting", !isPicking && !isPair);
    button.hidden = !hasHeads && !isPair;
  }
}
