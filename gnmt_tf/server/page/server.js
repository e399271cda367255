// The calls to gnmt-tf serve.

const BATCH_CHARACTERS = 8000;
const BATCH_ROWS = 1000;
const N_BEST = 5;

/** `status` is HTTP's, or 0 if there was no answer. */
export class ServerError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function call(path, options = {}, read = "json") {
  const key = sessionStorage.getItem("key");
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  let response;
  try {
    response = await fetch(path, { ...options, headers });
    if (response.ok) return await response[read]();
  } catch {
    options.signal?.throwIfAborted();
    throw new ServerError("The server cannot be reached.", 0);
  }
  const { error = `status ${response.status}` } = await response.json().catch(() => ({}));
  throw new ServerError(`The server says: ${error}.`, response.status);
}

/** The models, the limits and the kinds of file. */
export const about = (signal) => call("page.json", { signal });

export class Model {
  #rows = new Map();

  constructor({ name, languages, signatures }) {
    Object.assign(this, { name, languages, signatures });
  }

  /** The `translation`, `confidence` and `status` of a text, once `translate` has had it. */
  row(text) {
    return this.#rows.get(text);
  }

  /** Translates the texts that are new, a batch at a time, and calls `progress` between batches. */
  async translate(texts, signal, progress) {
    const waiting = [...new Set(texts)].filter((text) => !this.#rows.has(text));
    while (waiting.length) {
      let size = 0;
      const full = waiting.findIndex((text, n) => (size += text.length) > BATCH_CHARACTERS && n > 0);
      const instances = waiting.splice(0, Math.min(full < 0 ? Infinity : full, BATCH_ROWS));
      const rows = await this.#predict({ instances }, signal);
      rows.forEach((row, n) => this.#rows.set(instances[n], row));
      if (waiting.length) progress?.();
    }
  }

  /** Forgets all other texts. */
  keepOnly(texts) {
    const kept = new Set(texts);
    this.#rows = new Map([...this.#rows].filter(([text]) => kept.has(text)));
  }

  /** A sentence's alternatives and alignment, if the model can give them. */
  async search(text, signal) {
    if (!this.signatures.includes("search")) return null;
    const instances = [{ text, beam: 0, n_best: N_BEST, alpha: -1, beta: -1, align: true }];
    const [row] = await this.#predict({ signature_name: "search", instances }, signal);
    return row;
  }

  async translateFile(file, signal) {
    const body = new FormData();
    const [source, target] = this.languages ?? ["auto", "auto"];
    for (const field of Object.entries({ file, source, target, model: this.name })) body.set(...field);
    const { translatedFileUrl } = await call("translate_file", { method: "POST", body, signal });
    // Behind a proxy, only the end of that URL is certain.
    const end = translatedFileUrl.split("/").at(-1);
    const blob = await call(`download_file/${end}`, { signal }, "blob");
    return { blob, name: decodeURIComponent(end.slice(end.indexOf(".") + 1)) };
  }

  async #predict(request, signal) {
    const path = `v1/models/${encodeURIComponent(this.name)}:predict`;
    const answer = await call(path, { method: "POST", body: JSON.stringify(request), signal });
    return answer.predictions;
  }
}
