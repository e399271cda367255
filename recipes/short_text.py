"""Writes English labels, headings and instructions, which running text lacks, for a teacher.

    python recipes/short_text.py english/*.txt.xz > short.txt

Words, noun phrases and commands are cut out of the given sentences. Interface messages are made
from the model-written patterns in `interface.toml`.
"""

import itertools
import random
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import typer

from gnmt_tf.corpus.references import stream_lines

_WORD = r"[a-z]{2,}(?:-[a-z]+)?"
_NOUN_PHRASE = re.compile(rf"\b(?:[Tt]he|[Aa]n?|your) ((?:{_WORD} ){{0,2}}{_WORD})(?=[.,]| of )")
_AFTER_MODAL = re.compile(r"\b(?:should|must|please|can) ([a-z]+) (?:the|a|an|your|this) ")
_COMMAND = re.compile(
    r"\b(?:to|should|must|please|can) (([a-z]+) (?:the|an?|your|this|all) [a-z -]{3,60})\.$"
)
_DERIVED = re.compile(r"(?:un|non-?|in|im|ir|il)[a-z]{3,}[ai]ble|un[a-z]{3,}ed|[a-z]{3,}less")
_SUBJECTS = ("It is", "This was", "The result is", "They seem", "The old road became", "Is it not")
_FUNCTION_WORDS = 120
"""So many of the commonest words never stand in a heading."""


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _cut_out(sentences: Iterable[str], each: int, rng: random.Random) -> Iterator[str]:
    """Up to `each` words, twice as many noun phrases, and as many commands as that."""
    words, phrases, verbs, commands = Counter(), Counter(), Counter(), {}
    for sentence in sentences:
        words.update(re.findall(rf"(?<= ){_WORD}(?=[ .,])", sentence))
        phrases.update(_NOUN_PHRASE.findall(sentence))
        verbs.update(_AFTER_MODAL.findall(sentence))
        commands.update(_COMMAND.findall(sentence))
    common = {word for word, _ in words.most_common(_FUNCTION_WORDS)}
    for word, _ in words.most_common(each):
        yield rng.choice([word, _capital(word), _capital(word)])
    for word in filter(_DERIVED.fullmatch, words):  # a lost prefix turns the meaning round
        for subject in rng.sample(_SUBJECTS, 2):
            yield f"{subject} {word}{'?' if subject.startswith('Is') else '.'}"
    headings = (p for p, _ in phrases.most_common() if " " in p and common.isdisjoint(p.split()))
    for phrase in itertools.islice(headings, 2 * each):
        yield rng.choice([phrase, _capital(phrase), _capital(phrase), f"The {phrase}"])
    orders = [text for text, verb in commands.items() if verbs[verb] > 2 and verb != "be"]
    for order in rng.sample(orders, min(2 * each, len(orders))):
        forms = [_capital(order), f"{_capital(order)}.", f"Please {order}.", f"Do not {order}."]
        yield rng.choices([*forms, f"How to {order}"], [3, 4, 3, 1, 1])[0]


def _messages(count: int, rng: random.Random) -> Iterator[str]:
    domains = tomllib.loads(Path(__file__).with_name("interface.toml").read_text("utf-8"))
    patterns = domains.pop("patterns")
    for _ in range(count):
        domain = rng.choice(list(domains.values()))
        verb, _, participle = rng.choice(domain["verbs"].split(", ")).partition("/")
        noun, other = rng.sample(domain["nouns"].split(", "), 2)
        done = participle or verb.removesuffix("e") + "ed"
        yield _capital(rng.choice(patterns).format(verb=verb, done=done, noun=noun, other=other))


def main(files: list[str], each: int = 20_000) -> None:
    """Print about seven times `each` distinct lines, shuffled."""
    rng = random.Random(0)
    sentences = itertools.chain.from_iterable(map(stream_lines, files))
    lines = list(dict.fromkeys([*_cut_out(sentences, each, rng), *_messages(2 * each, rng)]))
    rng.shuffle(lines)
    print(*lines, sep="\n")


if __name__ == "__main__":
    typer.run(main)
