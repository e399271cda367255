// Joins the page's controls to the server.

import { $, download, element } from "./dom.js";
import { about, Model, ServerError } from "./server.js";
import { doubtfulCount, setStale, showTranslation, translatedText } from "./translation.js";

const PAUSE_MS = 200;
const RETRY_MS = 1500;
/** The HTTP statuses that waiting may cure. */
const PASSING = [0, 404, 502, 503];
const NOTICES = [
  "",
  "A line is too long, and was left out.",
  "A sentence's translation was cut short.",
  "A line is not valid Unicode, and was left out.",
];
const SOURCE = $("#source");

/** What `about` said, or null until it has been asked again. */
let server = null;
let model, timer, request, upload, fileLink;

SOURCE.value ||= sessionStorage.getItem("text") ?? "";
SOURCE.addEventListener("input", () => refresh(PAUSE_MS));
$("#clear").addEventListener("click", () => {
  SOURCE.value = "";
  SOURCE.focus();
  refresh();
});
$("#model").addEventListener("change", () => {
  localStorage.setItem("model", $("#model").value);
  useModel();
  refresh();
});
$("#key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("key", $("#key").value.trim());
  refresh();
});
$("#copy").addEventListener("click", copy);
$("#save").addEventListener("click", () => {
  const link = download(new Blob([translatedText()], { type: "text/plain" }), "translation.txt");
  URL.revokeObjectURL(link.href);
});
$("#open").addEventListener("click", () => $("#file").click());
$("#file").addEventListener("change", ({ target }) => {
  if (target.files.length) translateFile(target.files[0]);
  target.value = "";
});
for (const kind of ["dragover", "drop"]) {
  addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (kind === "drop") translateFile(event.dataTransfer.files[0]);
  });
}
refresh();

/** Marks what is shown as out of date, and translates after `delay`. */
function refresh(delay = 0) {
  clearTimeout(timer);
  request?.abort();
  setStale(true);
  $("#copy").disabled = $("#save").disabled = true;
  $("#state").textContent = "Translating…";
  timer = setTimeout(translate, delay);
  try {
    sessionStorage.setItem("text", SOURCE.value);
  } catch {
    sessionStorage.removeItem("text"); // megabytes, and so past our own limit too
  }
}

async function translate() {
  const { signal } = (request = new AbortController());
  try {
    if (!server) await connect(signal);
    const size = new Blob([SOURCE.value]).size;
    const [used, limit] = [size, server.textBytes].map((bytes) => Math.ceil(bytes / 1024));
    $("#size").textContent = `${used} of ${limit} KB`;
    $("#size").classList.toggle("error", used > limit);
    const status = await showTranslation(model, used > limit ? "" : SOURCE.value, signal);
    const tooLong = `The text is over ${limit} KB. Shorten it, or translate it as a file.`;
    $("#notice").textContent = used > limit ? tooLong : NOTICES[status];
    const doubts = doubtfulCount();
    $("#state").textContent = doubts ? `${doubts} to check, underlined` : "";
    $("#copy").disabled = $("#save").disabled = !translatedText().trim();
    setStale(false);
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof ServerError)) throw error;
    const passing = PASSING.includes(error.status);
    server = null;
    $("#notice").textContent = error.message + (passing ? " Trying again…" : "");
    $("#state").textContent = "Not up to date";
    $("#key-form").hidden = error.status !== 403;
    if (passing) timer = setTimeout(translate, RETRY_MS);
  }
}

async function connect(signal) {
  const facts = await about(signal);
  if (!facts.models.length) throw new ServerError("The server has no model.", 503);
  server = facts;
  const options = server.models.map(({ name, languages }) => {
    const label = languages ? `${languages.map(languageName).join(" → ")} (${name})` : name;
    return new Option(label, name, false, name === localStorage.getItem("model"));
  });
  $("#model").replaceChildren(...options);
  $("#file").accept = server.extensions.join();
  $("#open").title = server.extensions.join(" ");
  $("#key-form").hidden = true;
  useModel();
}

function useModel() {
  if (!server) return;
  model = new Model(server.models[$("#model").selectedIndex]);
  const [source, target] = model.languages ?? [];
  $("#from").textContent = source ? languageName(source) : "Text";
  $("#to").textContent = target ? languageName(target) : "Translation";
  setLanguage("#source, #source-words", source);
  setLanguage("#translation, #target-words, #alternatives ol", target);
}

/** The language sets the direction: a text's first word may be of another. */
function setLanguage(selector, code) {
  const locale = localeOf(code);
  const dir = (locale?.getTextInfo?.() ?? locale?.textInfo)?.direction ?? "auto";
  for (const box of document.querySelectorAll(selector)) {
    Object.assign(box, { lang: locale ?? "", dir });
  }
}

function localeOf(code) {
  try {
    return new Intl.Locale(code.replaceAll("_", "-"));
  } catch {
    return null;
  }
}

function languageName(code) {
  const locale = localeOf(code);
  return locale ? new Intl.DisplayNames(["en"], { type: "language" }).of(locale.baseName) : code;
}

async function copy() {
  try {
    await navigator.clipboard.writeText(translatedText());
  } catch {
    // Over plain HTTP, only localhost has that interface.
    getSelection().selectAllChildren($("#translation"));
    if (!document.execCommand("copy")) return;
  }
  $("#copy").textContent = "Copied";
  setTimeout(() => ($("#copy").textContent = "Copy"), 1500);
}

async function translateFile(file) {
  const say = (...parts) => $("#file-state").replaceChildren(...parts);
  upload?.abort();
  const { signal } = (upload = new AbortController());
  const cancel = element("button", { textContent: "Cancel", onclick: () => (upload.abort(), say()) });
  say(`Translating ${file.name}… `, cancel);
  try {
    if (!server) await connect(signal);
    if (file.size > server.requestBytes) {
      throw new Error(`A file may hold ${server.requestBytes / 2 ** 20} MB.`);
    }
    const { blob, name } = await model.translateFile(file, signal);
    if (fileLink) URL.revokeObjectURL(fileLink.href);
    say("Translated: ", (fileLink = download(blob, name)));
  } catch (error) {
    const textContent = `${file.name} was not translated. ${error.message}`;
    if (!signal.aborted) say(element("span", { textContent, className: "error" }));
  }
}
