// The keyword field: chosen terms as chips, and a list of completions. "-word" leaves a word out.

import { byId, html } from "./dom.js";

const MOST_SUGGESTIONS = 8;

export class KeywordField {
  vocabulary = [];
  #input = byId("keyword");
  #list = byId("suggestions");
  #placeholder = this.#input.placeholder;
  #terms = [];
  #suggestions = [];
  #active = -1;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
    this.#input.oninput = this.#input.onclick = () => this.#suggest();
    this.#input.onblur = () => this.#offer([]);
    this.#input.onkeydown = (event) => this.#press(event);
    this.#list.onmousedown = (event) => event.preventDefault(); // Keeps the focus in the field.
  }

  show(terms) {
    this.#terms = terms;
    this.#input.placeholder = terms.length ? "" : this.#placeholder;
    const chips = terms.map((term) => {
      const text = term.excluded ? `not ${term.word}` : term.word;
      const onclick = () => {
        this.#input.focus();
        this.#onChange(terms.filter((other) => other !== term));
      };
      const properties = { className: "chip term", ariaLabel: `Remove ${text}`, onclick };
      return html("button", properties, html("span", {}, text));
    });
    byId("terms").replaceChildren(...chips);
  }

  add(term) {
    this.#input.value = "";
    this.#offer([]);
    this.#onChange([...this.#terms.filter(({ word }) => word !== term.word), term]);
  }

  #typed() {
    const text = this.#input.value.trim().toLowerCase();
    const excluded = text.startsWith("-") && !this.vocabulary.includes(text);
    return { word: text.slice(Number(excluded)).trim(), excluded };
  }

  #suggest() {
    const { word, excluded } = this.#typed();
    const found = this.vocabulary.filter(
      (known) => known.includes(word) && !this.#terms.some((term) => term.word === known),
    );
    found.sort((a, b) => b.startsWith(word) - a.startsWith(word));
    const terms = found.slice(0, MOST_SUGGESTIONS).map((known) => ({ word: known, excluded }));
    this.#offer(terms, word && terms.length ? 0 : -1);
  }

  #offer(suggestions, active = -1) {
    [this.#suggestions, this.#active] = [suggestions, active];
    const options = suggestions.map((term, place) => {
      const properties = { id: `suggestion-${place}`, role: "option", onclick: () => this.add(term) };
      return html("li", { ...properties, ariaSelected: place === active }, term.word);
    });
    this.#list.replaceChildren(...options);
    this.#list.hidden = !options.length;
    this.#input.ariaExpanded = options.length > 0;
    this.#input.setAttribute("aria-activedescendant", options[active]?.id ?? "");
  }

  #press(event) {
    if (event.isComposing) return;
    const count = this.#suggestions.length;
    const step = { ArrowDown: 1, ArrowUp: count - 1 }[event.key];
    if (step !== undefined) {
      event.preventDefault();
      if (count) this.#offer(this.#suggestions, (this.#active + step) % count);
      else this.#suggest();
    } else if (event.key === "Enter") {
      const term = this.#suggestions[this.#active] ?? this.#typed();
      if (term.word) this.add(term);
    } else if (event.key === "Escape") {
      this.#offer([]);
    } else if (event.key === "Backspace" && !this.#input.value && this.#terms.length) {
      this.#onChange(this.#terms.slice(0, -1));
    }
  }
}
