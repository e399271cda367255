// The translation's box: its sentences, which of them are doubtful, and which one is chosen.

import { hideDetails, showDetails } from "./details.js";
import { $, element, setTabStop, useArrowKeys } from "./dom.js";
import { candidates, sentences } from "./sentences.js";

const DOUBTFUL_BELOW = 0.5;
const LONGEST_DETAILED = 1000;
const BOX = $("#translation");

/** The sentence that each element shows. */
const shown = new WeakMap();
/** By source sentence, the wording that the reader prefers. */
const wordings = new Map();
let model, chosen, searching;

useArrowKeys(BOX);
BOX.addEventListener("focusin", ({ target }) => shown.has(target) && choose(target));

export const translatedText = () => BOX.textContent;

export const doubtfulCount = () => BOX.querySelectorAll(".doubtful").length;

/** While it is stale, what is shown belongs to an earlier text. */
export function setStale(stale) {
  BOX.ariaBusy = stale;
  for (const part of [BOX, $("#details")]) part.classList.toggle("stale", stale);
  $("#details").inert = stale;
  if (stale) searching?.abort();
}

/** Shows the translation of `text`, line by line, as it comes. Returns the worst status. */
export async function showTranslation(newModel, text, signal) {
  if (newModel !== model) wordings.clear();
  model = newModel;
  const row = newModel.row.bind(newModel);
  const lines = text.split("\n");
  const worded = lines.filter((line) => line.trim());
  const layOut = (parts) =>
    lines.flatMap((line, n) => [n ? "\n" : "", ...(line.trim() ? parts(line) : [line])]);
  const showLines = () => render(layOut((line) => [row(line)?.translation ?? "…"]));
  await model.translate(worded, signal, showLines);

  const sources = new Map(worded.map((line) => [line, candidates(line)]));
  const trimmed = [...sources.values()].flat().map((source) => source.trim());
  if (!trimmed.every(row)) showLines();
  await model.translate(trimmed, signal);
  const translated = (source) => row(source).translation;
  const parts = layOut((line) => sentences(sources.get(line), translated(line), translated));
  const found = parts.flatMap((part) => part.source ?? []);
  await model.translate(found, signal);

  model.keepOnly([...worded, ...trimmed, ...found]);
  render(parts);
  const all = [...BOX.children];
  choose(all.find((one) => shown.get(one).source === chosen) ?? all[0]);
  return worded.reduce((worst, line) => Math.max(worst, row(line).status), 0);
}

function render(parts) {
  const content = new DocumentFragment();
  for (const part of parts) content.append(part.source ? sentenceElement(part) : part);
  content.normalize();
  BOX.replaceChildren(content);
}

function sentenceElement({ source, text }) {
  const textContent = wordings.get(source) ?? text;
  const span = element("span", { textContent, className: "sentence", tabIndex: -1 });
  if (model.row(source).confidence < DOUBTFUL_BELOW) {
    span.classList.add("doubtful");
    span.title = "The model is unsure of this sentence.";
  }
  shown.set(span, { source, text: textContent });
  return span;
}

async function choose(span) {
  searching?.abort();
  BOX.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const sentence = shown.get(span);
  chosen = sentence?.source;
  if (!sentence) return hideDetails();
  span.ariaCurrent = true;
  setTabStop(BOX, span);
  if (chosen.length > LONGEST_DETAILED) return hideDetails();
  const { signal } = (searching = new AbortController());
  const row = await model.search(chosen, signal).catch(() => null);
  if (signal.aborted) return;
  if (!row) return hideDetails();
  showDetails(sentence, row, (wording) => {
    wordings.set(sentence.source, wording);
    span.textContent = sentence.text = wording;
    span.focus();
  });
}
