// The demo's page: it sends the worker one line at a time, and shows each as it comes back.

import type { Metadata, Status, Translation } from "../device/Translator.ts";
import type { Reply, Request } from "./worker.ts";

const FAULTS: Record<Status, string> = {
  ok: "",
  too_long: "is too long",
  cut_short: "was cut short",
  invalid_utf8: "holds a broken character",
};

const source = document.querySelector("textarea")!;
const output = document.querySelector("output")!;
const progress = document.querySelector("#progress")!;
const notice = document.querySelector("[role=alert]")!;

let worker: Worker;
/** The last finished text's lines and those since, so that an edit costs only its own line. */
let known = new Map<string, Translation>();
let edits = 0;

function ask<Value>(request: Request): Promise<Value> {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(request, [port2]);
  return new Promise((resolve, reject) => {
    worker.onerror = () => reject(new Error("Its worker failed"));
    port1.onmessage = ({ data }: MessageEvent<Reply<Value>>) => {
      port1.close();
      if ("error" in data) reject(new Error(data.error));
      else resolve(data.value);
    };
  });
}

/** Shows what is being waited for, if anything. */
function wait(reason: string): void {
  progress.textContent = reason;
  output.ariaBusy = String(Boolean(reason));
}

async function translate(): Promise<void> {
  const edit = ++edits;
  const lines = source.value.split("\n");
  const done = new Map<string, Translation>();
  // The old translation stays, dimmed, until the new one has something new to show.
  const unshown = new DocumentFragment();
  let replaced = false;
  const show = () => {
    output[replaced ? "append" : "replaceChildren"](unshown);
    replaced = true;
  };
  notice.textContent = "";
  void ask(""); // Aborts the old text's line, even if every new one is known.
  try {
    for (const [index, line] of lines.entries()) {
      let result = known.get(line);
      const fresh = !result;
      if (!result) {
        wait(`Translating line ${index + 1} of ${lines.length}…`);
        known.set(line, (result = await ask<Translation>(line)));
        if (edit !== edits) return;
      }
      done.set(line, result);
      unshown.append((index ? "\n" : "") + result.text);
      if (fresh) show();
      if (result.status !== "ok") notice.textContent = `Line ${index + 1} ${FAULTS[result.status]}.`;
    }
    known = done;
  } catch (error) {
    if (edit !== edits) return;
    notice.textContent = `The translation failed. ${(error as Error).message}.`;
  }
  show();
  wait("");
}

function nameLanguages([from, to]: [string, string]): void {
  const names = new Intl.DisplayNames("en", { type: "language" });
  for (const [box, code] of [[source, from], [output, to]] as const) {
    box.lang = code.replaceAll("_", "-");
    try {
      box.labels![0].textContent = names.of(box.lang)!;
      // Left to `auto`, one foreign word at the start would turn the whole box round.
      box.dir = new Intl.Locale(box.lang).getTextInfo?.().direction ?? "auto";
    } catch {
      box.labels![0].textContent = code; // A model's languages may have any names.
    }
  }
}

async function start(): Promise<void> {
  // The model is copied for offline use only if it is fetched through the service worker.
  // Plain HTTP and some private windows have none, and the page then works without.
  const { serviceWorker } = navigator;
  await serviceWorker?.register("offline.js").then(() => serviceWorker.ready, console.warn);
  worker = new Worker("worker.js");
  const metadata = await ask<Metadata | null>(null);
  if (metadata?.languages) nameLanguages(metadata.languages);
  source.oninput = translate;
  await translate();
}

start().catch((error: Error) => {
  wait("");
  notice.textContent = `The model could not be loaded. ${error.message}.`;
});
