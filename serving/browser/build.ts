// Writes the demo as a folder of static files, which any web server can serve.
// usage: node build.ts [MODEL.tflite] [-o FOLDER]

import { copyFile, mkdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { build } from "esbuild";

const here = (path: string) => join(import.meta.dirname, path);
const { values, positionals } = parseArgs({
  options: { output: { type: "string", short: "o", default: here("dist") } },
  allowPositionals: true,
});
const [model = here("../../saved_models/en-fr/1/assets.extra/model.tflite")] = positionals;
const folder = values.output;

// In a worker, LiteRT.js looks for its .wasm beside the worker's script. A browser fetches one of
// the two builds: `compat` if it lacks relaxed SIMD.
const runtime = ["litert_wasm_internal", "litert_wasm_compat_internal"].flatMap((name) =>
  ["js", "wasm"].map((type) => `node_modules/@litertjs/core/wasm/${name}.${type}`),
);
await mkdir(folder, { recursive: true });
await copyFile(model, join(folder, "model.tflite"));
for (const file of ["index.html", "page.css", ...runtime]) {
  await copyFile(here(file), join(folder, basename(file)));
}
await build({
  entryPoints: ["page.ts", "worker.ts", "offline.ts"].map(here),
  tsconfig: here("tsconfig.json"),
  outdir: folder,
  bundle: true,
  // LiteRT.js calls importScripts, which a module worker refuses.
  format: "iife",
});
console.log(folder);
