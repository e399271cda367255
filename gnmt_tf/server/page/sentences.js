// Finds the sentences in a line's translation, so that each can have its own confidence.
//
// The model says neither where its sentences end nor how sure it is of each. So the browser's own
// sentences are translated too, and count only where the line's translation contains theirs.
// The translation that is shown is always the whole line's.

const SEGMENTER = new Intl.Segmenter(undefined, { granularity: "sentence" });

/** Where the browser would cut a line. */
export const candidates = (line) => Array.from(SEGMENTER.segment(line), ({ segment }) => segment);

/**
 * A line's translation in parts: sentences, `{source, text}`, and the strings between them.
 * `translated` gives the translation of each of `sources`, trimmed.
 */
export function sentences(sources, translation, translated) {
  const parts = [];
  let done = 0;
  let unmatched = "";
  const add = (source, end) => {
    const stretch = translation.slice(done, end);
    const text = stretch.trim();
    const start = stretch.indexOf(text);
    const sentence = text && source.trim() ? { source: source.trim(), text } : text;
    parts.push(stretch.slice(0, start), sentence, stretch.slice(start + text.length));
    done = end;
  };
  for (const source of sources) {
    const text = translated(source.trim());
    const start = text ? translation.indexOf(text, done) : -1;
    const skipped = translation.slice(done, start).trim().length;
    const plausible = unmatched ? skipped > 0 && skipped < 5 * unmatched.length + 20 : !skipped;
    if (start >= 0 && plausible) {
      add(unmatched, start);
      add(source, start + text.length);
      unmatched = "";
    } else {
      unmatched += source;
    }
  }
  add(unmatched, translation.length);
  return parts.filter(Boolean);
}
