// Lists of bars: what the chosen token looks at most, and what the model predicts.
import { css, level } from "./colours.js";
import { element, indexAt, indexed, named, part } from "./dom.js";

/** The height of a bar's line, as in the style sheet. */
const BAR = 22;

/**
 * The longest bars, as many as the panel holds. A bar without a colour is not attention, and so is not warm.
 * @param {HTMLElement} panel
 * @param {(import("./data.js").Bar & {key?: number, selected?: boolean})[]} bars
 * @param {(value: number) => string} colour
 */
function drawBars(panel, bars, colour = () => "var(--muted)") {
  const list = part(panel, "ol");
  const longest = [...bars].sort((a, b) => b.value - a.value).slice(0, Math.floor(list.clientHeight / BAR));
  const least = bars.reduce((least, { value }) => Math.min(least, value), 0);
  const items = longest.map(({ label, value, text, key, selected }) => {
    const [item, bar] = [element("li"), element("i")];
    bar.style.width = `${(100 * (value - least)) / (longest[0].value - least) || 0}%`;
    bar.style.background = colour(value);
    item.classList.toggle("selected", selected === true);
    item.append(element("bdi", label), bar, element("span", text));
    return key === undefined ? item : indexed(item, key);
  });
  list.replaceChildren(...items);
}

export class Lists {
  /** @param {import("./page.js").Page} page */
  constructor(page) {
    this.data = page.data;
    this.ranking = part(page.root, ".ranking");
    this.guesses = part(page.root, ".guesses");
    this.ranking.addEventListener("click", (event) => {
      const key = indexAt(event);
      if (key !== null) page.choose({ key });
    });
  }

  /**
   * A network's outputs, the guesses at the `[MASK]` nearest to `token`, or those for the whole text.
   * @param {number} token
   * @returns {import("./data.js").Guesses}
   */
  guessesAt(token) {
    const { signal, blanks, guesses } = this.data;
    const outputs = signal?.outputs[signal.outputs.length > 1 ? token : 0];
    if (outputs) return { title: "Outputs", bars: outputs.map((value, at) => ({ label: String(at), value, text: value.toFixed(2) })) };
    return [...blanks].sort((a, b) => Math.abs(a.index - token) - Math.abs(b.index - token))[0] ?? guesses;
  }

  /** @param {import("./page.js").View} view */
  draw({ weights, row, textMax, query, key, hides, palette }) {
    const { queries, keys } = weights.attention;
    const { title, token, bars } = this.guessesAt(queries[query].index);
    this.guesses.hidden = bars.length === 0;
    part(this.guesses, "h2").replaceChildren(title, ...(token ? [" ", named(token)] : []));
    part(this.ranking, "h2").replaceChildren(named(queries[query].name), " looks at");
    drawBars(this.guesses, bars);
    const all = row.map((value, at) => ({ label: keys[at].name, value, text: value.toFixed(3), key: at, selected: at === key }));
    const shown = all.filter(({ value, key }) => value >= 0 && !(hides && weights.special[key]));
    drawBars(this.ranking, shown, (value) => css(palette.shade(Math.max(0.3, Math.min(level(value, textMax), 0.85)))));
  }
}
