// Translates with a gnmt-tf model.tflite alone. Needs @litertjs/core.

import { type CompiledModel, loadAndCompile, Tensor } from "@litertjs/core";

const TRANSLATE = "translate";
const METADATA = "translation_metadata";
/** In the order of the model's codes. */
const STATUSES = ["ok", "too_long", "cut_short", "invalid_utf8"] as const;

/** How a translation ended. With `too_long` and `invalid_utf8`, its text is empty. */
export type Status = (typeof STATUSES)[number];

/** A translation, with the search's score summed over its sentences. */
export interface Translation {
  text: string;
  score: number;
  status: Status;
  /** From 0 to 1, or null if the model is too old to give one. */
  confidence: number | null;
}

export interface Metadata {
  format_version: number;
  languages: [source: string, target: string] | null;
  [key: string]: unknown;
}

/** One model on one core. It computes on the thread that calls it, so keep it in a worker. */
export class Translator {
  readonly #model: CompiledModel;

  private constructor(model: CompiledModel) {
    this.#model = model;
  }

  /** Opens a model by its URL or its bytes. Await LiteRT.js's `loadLiteRt` first. */
  static async open(model: string | URL | Uint8Array): Promise<Translator> {
    const bytes = model instanceof Uint8Array ? model : await download(model);
    return new Translator(await loadAndCompile(forLiteRtJs(bytes), { accelerator: "wasm" }));
  }

  /** Translates text of any length. `signal` stops it between two buffers of text. */
  async translate(text: string, { signal }: { signal?: AbortSignal } = {}): Promise<Translation> {
    const runner = this.#model.signatures[TRANSLATE];
    const [size] = runner.getInputDetails().find(({ name }) => name === "text")!.shape;
    const confident = runner.getOutputDetails().some(({ name }) => name === "confidence");
    const refusal = { text: "", score: 0, confidence: confident ? 0 : null };
    // TextEncoder would hide a lone surrogate from the model.
    if (!text.isWellFormed()) return { ...refusal, status: "invalid_utf8" };

    const source = new TextEncoder().encode(text);
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    const result: Translation = { ...refusal, status: "ok" };
    if (confident && !text) result.confidence = 1;
    for (let start = 0; start < source.length; ) {
      // Only a new task lets in the message or the event that aborts.
      if (signal && start) await new Promise((resume) => setTimeout(resume));
      signal?.throwIfAborted();
      const part = source.subarray(start, start + size);
      const buffer = new Uint8Array(size);
      buffer.set(part);
      const out = await this.#run(TRANSLATE, { text: buffer, length: Int32Array.of(part.length) });
      const [status, consumed] = [STATUSES[out.status[0]], out.consumed[0]];
      if (status === "too_long" || status === "invalid_utf8") return { ...refusal, status };
      if (consumed <= 0) throw new Error("The model consumed no text");
      start += consumed;
      result.text += decoder.decode(out.translation.subarray(0, out.length[0]));
      result.score += out.score[0];
      if (status === "cut_short") result.status = status;
      if (result.confidence !== null) {
        result.confidence += (out.confidence[0] * consumed) / source.length;
      }
    }
    return result;
  }

  /** The model's languages, limits and settings, or null if the file has none. */
  async metadata(): Promise<Metadata | null> {
    if (!(METADATA in this.#model.signatures)) return null;
    const { json } = await this.#run(METADATA, { unused: new Int32Array(1) });
    return JSON.parse(new TextDecoder().decode(json));
  }

  /** Frees the model. Later calls reject, and so does one that has buffers left to translate. */
  close(): void {
    this.#model.delete();
  }

  /** Tensors live in WebAssembly's memory, which no garbage collector frees. */
  async #run(signature: string, arrays: Record<string, Uint8Array<ArrayBuffer> | Int32Array>) {
    const inputs = mapValues(arrays, (array) => new Tensor(array));
    let outputs: Record<string, Tensor> = {};
    try {
      outputs = await this.#model.run(signature, inputs);
      return mapValues(outputs, (tensor) => tensor.toTypedArray());
    } finally {
      for (const tensor of [inputs, outputs].flatMap(Object.values)) tensor.delete();
    }
  }
}

/**
 * A copy of a model.tflite that lists only `translate`, first, and `translation_metadata`.
 *
 * LiteRT.js describes every signature as it compiles a model, and throws at the bool input of
 * `translate_search`. It could not call the others anyway, as it cannot resize an input.
 */
export function forLiteRtJs(model: Uint8Array): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(model);
  const view = new DataView(bytes.buffer);
  const ascii = (at: number, length: number) =>
    new TextDecoder().decode(bytes.subarray(at, at + length));
  if (ascii(4, 4) !== "TFL3") throw new Error("The model is not a .tflite file");

  // A FlatBuffer's offsets count from their own place. Vectors and strings start with a length.
  const uint32 = (at: number) => view.getUint32(at, true);
  const inside = (at: number) => {
    if (at + 4 > bytes.length) throw new Error("The model is cut short or damaged");
    return at;
  };
  const follow = (at: number) => inside(at + uint32(at));
  const field = (table: number, id: number) => {
    const vtable = inside(table - view.getInt32(table, true));
    const slot = 4 + 2 * id;
    const offset = slot < view.getUint16(vtable, true) && view.getUint16(vtable + slot, true);
    if (!offset) throw new Error("The model is not from gnmt-tf: it has no signatures");
    return follow(table + offset);
  };

  const list = field(follow(0), 7); // Model.signature_defs
  const entry = (index: number) => list + 4 + 4 * index;
  const signatures = new Map<string, number>();
  for (let index = 0; index < uint32(list); index++) {
    const signature = follow(entry(index));
    const key = field(signature, 2); // SignatureDef.signature_key
    signatures.set(ascii(key + 4, uint32(key)), signature);
  }
  if (!signatures.has(TRANSLATE)) {
    throw new Error(`The model is not from gnmt-tf: it has no signature "${TRANSLATE}"`);
  }
  const kept = [TRANSLATE, METADATA].flatMap((key) => signatures.get(key) ?? []);
  kept.forEach((signature, index) => view.setUint32(entry(index), signature - entry(index), true));
  view.setUint32(list, kept.length, true);
  return bytes;
}

async function download(url: string | URL): Promise<Uint8Array> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} could not be fetched: HTTP ${response.status}`);
  return response.bytes();
}

function mapValues<From, To>(record: Record<string, From>, change: (value: From) => To) {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));
}
