// Text reaches the document only as textContent, so markup in it stays text.

const N_BEST = 5;
const PAUSE_MS = 200;
const NOTICES = [
  "",
  "The text is too long.",
  "The translation was cut short.",
  "The text is not valid Unicode.",
];

const $ = (selector) => document.querySelector(selector);
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
const model = await (await fetch("page.json")).json();

$("#model").textContent = model.name;
if (model.languages) {
  [$("#from").textContent, $("#to").textContent] = model.languages.map(languageName);
  [$("#source").lang, $("#translation").lang] = model.languages;
}

let timer, request;
$("#source").addEventListener("input", () => {
  clearTimeout(timer);
  request?.abort();
  timer = setTimeout(translate, PAUSE_MS);
});
addEventListener("resize", drawLinks);
let links = [];
if ($("#source").value) translate();

function languageName(code) {
  try {
    return new Intl.DisplayNames(["en"], { type: "language" }).of(code);
  } catch {
    return code;
  }
}

async function translate() {
  const text = $("#source").value;
  const search = { text, beam: 0, n_best: N_BEST, alpha: -1, beta: -1, align: true };
  const body = model.signatures.includes("search")
    ? { signature_name: "search", instances: [search] }
    : { instances: [text] };
  request = new AbortController();
  try {
    const url = `v1/models/${encodeURIComponent(model.name)}:predict`;
    const options = { method: "POST", body: JSON.stringify(body), signal: request.signal };
    const answer = await (await fetch(url, options)).json();
    if (answer.error) throw new Error(answer.error);
    show(text, answer.predictions[0], NOTICES[answer.predictions[0].status]);
  } catch (error) {
    if (error.name !== "AbortError") show(text, {}, `No translation: ${error.message}`);
  }
}

function show(text, row, notice) {
  const { translation = "", translations = [], scores, count, alignment = "" } = row;
  $("#translation").textContent = translation;
  $("#notice").textContent = notice;

  const others = [...new Set(translations.slice(0, count))].slice(1).map((other) => {
    const item = element("li", "");
    item.append(element("bdi", other), element("small", scores[translations.indexOf(other)].toFixed(2)));
    return item;
  });
  $("#alternatives ol").replaceChildren(...others);
  $("#alternatives").hidden = !others.length;

  const ranges = alignment.split(" ").filter(Boolean).map((link) => link.split("-"));
  const words = [
    showWords($("#source-words"), text, ranges.map(([source]) => source)),
    showWords($("#target-words"), translation, ranges.map(([, target]) => target)),
  ];
  links = ranges.map(([source, target]) => {
    const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
    const link = [words[0].get(source), words[1].get(target), path];
    for (const word of link.slice(0, 2)) {
      word.addEventListener("pointerenter", () => link.forEach((part) => part.classList.add("lit")));
      word.addEventListener("pointerleave", () => link.forEach((part) => part.classList.remove("lit")));
    }
    return link;
  });
  $("#links").replaceChildren(...links.map((link) => link[2]));
  $("#alignment").hidden = !links.length;
  drawLinks();
}

/** Fills `line` with the text's words. Returns the element of each range, "start:end" in bytes. */
function showWords(line, text, ranges) {
  const bytes = new TextEncoder().encode(text);
  const between = (start, end) => new TextDecoder().decode(bytes.subarray(start, end));
  const words = new Map();
  let done = 0;
  const addUnlinked = (end) => {
    for (const word of between(done, end).match(/\S+/g) ?? []) line.append(element("span", word));
  };
  line.replaceChildren();
  for (const range of new Set(ranges.sort((a, b) => parseInt(a) - parseInt(b)))) {
    const [start, end] = range.split(":").map(Number);
    addUnlinked(start);
    words.set(range, line.appendChild(element("span", between(start, end))));
    done = end;
  }
  if (ranges.length) addUnlinked(bytes.length);
  return words;
}

function drawLinks() {
  const { left, height } = $("#links").getBoundingClientRect();
  const middle = (word) => {
    const box = word.getBoundingClientRect();
    return box.left + box.width / 2 - left;
  };
  // All are measured before any is drawn, so that the page is laid out once.
  const ends = links.map(([source, target]) => [middle(source), middle(target)]);
  ends.forEach(([a, b], n) => {
    links[n][2].setAttribute("d", `M${a} 0 C${a} ${height / 2} ${b} ${height / 2} ${b} ${height}`);
  });
}
