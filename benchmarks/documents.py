"""How fast documents translate, beside their text as lines, and at ten times the size.

    python benchmarks/documents.py SENTENCES

SENTENCES is a file with at least 3,000 distinct lines. Each document holds the same sentences,
with a word in bold in every fourth. Times are the least CPU time of three runs.
"""

import functools
import html
import io
import itertools
import json
import sys
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import tabulate

from gnmt_tf import Translator
from gnmt_tf.documents import translate_document

SIZES = 300, 3000
WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"


def bold(lines: list[str], opening: str, closing: str) -> Iterator[str]:
    """The lines, escaped, with these marks round the second word of every fourth."""
    for number, line in enumerate(lines):
        words = html.escape(line, quote=False).split(" ")
        if number % 4 == 0 and len(words) > 2:
            words[1] = opening + words[1] + closing
        yield " ".join(words)


def paragraphs(lines: Iterator[str], layout: str) -> str:
    """Three sentences in each."""
    return "".join(layout % " ".join(x) for x in itertools.batched(lines, 3, strict=False))


def cues(lines: list[str], point: str) -> str:
    """Every other sentence runs across two cues."""
    said = []
    for number, words in enumerate(line.split() for line in bold(lines, "<b>", "</b>")):
        said += filter(None, [words[:3], words[3:]] if number % 2 else [words])
    clock = [f"{time.strftime('%H:%M:%S', time.gmtime(n))}{point}000" for n in range(len(said) + 1)]
    return "".join(
        f"{n + 1}\n{clock[n]} --> {clock[n + 1]}\n{' '.join(x)}\n\n" for n, x in enumerate(said)
    )


def docx(lines: list[str]) -> bytes:
    """Only the parts that are read."""
    start, end = '<w:t xml:space="preserve">', "</w:t></w:r>"
    marked = bold(lines, f"{end}<w:r><w:rPr><w:b/></w:rPr>{start}", f"{end}<w:r>{start}")
    body = paragraphs(marked, f"<w:p><w:r>{start}%s{end}</w:p>")
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        part = f'<Override PartName="/word/document.xml" ContentType="{WORD}"/>'
        archive.writestr("[Content_Types].xml", f"<Types>{part}</Types>")
        archive.writestr("word/document.xml", f'<w:document xmlns:w="w">{body}</w:document>')
    return file.getvalue()


def documents(lines: list[str]) -> dict[str, bytes]:
    """One in each format."""
    quoted = (json.dumps(line, ensure_ascii=False) for line in lines)
    units = (f"<trans-unit><source>{x}</source></trans-unit>\n" for x in bold(lines, "<g>", "</g>"))
    texts = {
        "html": paragraphs(bold(lines, "<b>", "</b>"), "<p>%s</p>\n"),
        "markdown": paragraphs(bold(lines, "**", "**"), "%s\n\n"),
        "po": "".join(f'msgid {one}\nmsgstr ""\n\n' for one in quoted),
        "xliff": f"<xliff><file><body>{''.join(units)}</body></file></xliff>",
        "json": json.dumps(dict(enumerate(lines)), indent=2),
        "srt": cues(lines, ","),
        "vtt": "WEBVTT\n\n" + cues(lines, "."),
    }
    return {format: text.encode() for format, text in texts.items()} | {"docx": docx(lines)}


def seconds(work: Callable[[], object]) -> float:
    """Of CPU time, in all threads."""
    start = time.process_time()
    work()
    return time.process_time() - start


def main(path: Path) -> None:
    """Print the table."""
    translator = Translator.load()
    lines = list(dict.fromkeys(filter(None, path.read_text("utf-8").split("\n"))))

    def translate(texts: list[str]) -> list[str]:
        return [result.text for result in translator.translate(texts)]

    times: dict[str, list[float]] = {}
    for size in SIZES:
        jobs = {"lines": functools.partial(translate, lines[:size])}
        for format, data in documents(lines[:size]).items():
            arguments = data, format, translate, translator.languages
            jobs[format] = functools.partial(translate_document, *arguments)
        rounds = [list(map(seconds, jobs.values())) for _ in range(3)]
        for name, *taken in zip(jobs, *rounds, strict=True):
            times.setdefault(name, []).append(min(taken))
    rows = [
        (name, large, f"{times['lines'][1] / large:.0%}", large / small)
        for name, (small, large) in times.items()
    ]
    headings = ["Format", f"{SIZES[1]:,} sentences, s", "Speed of lines", "Times a tenth of it"]
    print(tabulate.tabulate(rows, headings, "github", floatfmt=".1f"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
