// Below the translation: one sentence word by word, and its other wordings.

import { $, element, setTabStop, useArrowKeys } from "./dom.js";

const LINES = [$("#source-words"), $("#target-words")];
/** For each word's element: itself, and the words that it is linked to. */
let partners = new Map();

for (const line of LINES) {
  useArrowKeys(line);
  line.addEventListener("pointerover", ({ target }) => light(target));
  line.addEventListener("focusin", ({ target }) => light(target));
  line.addEventListener("pointerleave", () => light(document.activeElement));
  line.addEventListener("focusout", () => light(null));
}

function light(word) {
  for (const other of partners.keys()) other.classList.remove("lit");
  for (const other of partners.get(word) ?? []) other.classList.add("lit");
}

export function hideDetails() {
  $("#details").hidden = true;
}

/** `row` is the `search` signature's for `sentence`. `choose` is given a wording. */
export function showDetails(sentence, row, choose) {
  showAlignment([sentence.source, row.translation], row.alignment);
  const ranked = row.translations
    .slice(0, row.count)
    .map((text, n) => ({ text, score: row.scores[n] }))
    .sort((a, b) => b.score - a.score);
  const items = [...new Set(ranked.map(({ text }) => text))]
    .filter((text) => text !== sentence.text)
    .map((text) => {
      const item = element("li");
      item.append(element("button", { textContent: text, onclick: () => choose(text) }));
      return item;
    });
  $("#alternatives ol").replaceChildren(...items);
  $("#alternatives").hidden = !items.length;
  $("#details").hidden = false;
}

function showAlignment(texts, alignment) {
  const links = alignment.split(" ").filter(Boolean).map((link) => link.split("-"));
  const words = LINES.map((line, side) => showWords(line, texts[side], links.map((x) => x[side])));
  partners = new Map();
  for (const link of links) {
    const pair = link.map((range, side) => words[side].get(range));
    for (const word of pair) partners.set(word, new Set([...(partners.get(word) ?? []), ...pair]));
  }
  for (const [word, linked] of partners) {
    const others = [...linked].filter((other) => other !== word);
    word.setAttribute("aria-description", others.map((other) => other.textContent).join(" "));
  }
  $("#alignment").hidden = !links.length;
}

/** Fills `line` with the text. Returns the element of each range, "start:end" in bytes. */
function showWords(line, text, ranges) {
  const bytes = new TextEncoder().encode(text);
  const between = (start, end) => new TextDecoder().decode(bytes.subarray(start, end));
  const words = new Map();
  let done = 0;
  line.replaceChildren();
  for (const range of new Set(ranges.sort((a, b) => parseInt(a) - parseInt(b)))) {
    const [start, end] = range.split(":").map(Number);
    words.set(range, element("span", { textContent: between(start, end), tabIndex: -1 }));
    line.append(between(done, start), words.get(range));
    done = end;
  }
  line.append(between(done));
  setTabStop(line, line.firstElementChild);
  return words;
}
