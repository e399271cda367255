// Holds the model, off the page's thread. It answers each request on the port that came with it.

import { loadLiteRt } from "@litertjs/core";
import { Translator } from "../device/Translator.ts";

/** A text to translate, or null for the model's metadata. It aborts the request before it. */
export type Request = string | null;
export type Reply<Value> = { value: Value } | { error: string };

const opened = loadLiteRt("./").then(() => Translator.open("model.tflite"));
let latest = new AbortController();

onmessage = async ({ data: text, ports: [port] }: MessageEvent<Request>) => {
  latest.abort();
  const { signal } = (latest = new AbortController());
  try {
    const translator = await opened;
    const answer = text === null ? translator.metadata() : translator.translate(text, { signal });
    port.postMessage({ value: await answer });
  } catch (error) {
    port.postMessage({ error: error instanceof Error ? error.message : String(error) });
  }
};
