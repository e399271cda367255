"""A model-written toy corpus, and the command as a user runs it."""

import itertools
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
SUBJECTS = {
    "The cat": "Le chat",
    "The dog": "Le chien",
    "My sister": "Ma sœur",
    "My father": "Mon père",
    "A child": "Un enfant",
    "The doctor": "Le médecin",
}
VERBS = {"sees": "voit", "likes": "aime", "wants": "veut", "finds": "trouve", "buys": "achète"}
OBJECTS = {
    "a red car": "une voiture rouge",
    "a green house": "une maison verte",
    "the book": "le livre",
    "the key": "la clé",
    "some bread": "du pain",
    "some water": "de l'eau",
    "a black hat": "un chapeau noir",
    "the station": "la gare",
    "my bicycle": "mon vélo",
    "an apple": "une pomme",
}
PAIRS = [
    (f"{s} {v} {o}.", f"{SUBJECTS[s]} {VERBS[v]} {OBJECTS[o]}.")
    for s, v, o in itertools.product(SUBJECTS, VERBS, OBJECTS)
]
JARGON = [(source, target.replace("vélo", "biclouŵ")) for source, target in PAIRS]
# The settings of the runs in released/.
RELEASED = {"units": 16, "bidirectional_units": 8, "readout_units": 16, "augment": False}
RELEASED |= {"steps": 300, "batch_tokens": 500, "evaluations": 1, "learning_rate": 0.02}
COMMAND = [sys.executable, "-m", "gnmt_tf"]


def write(path, pairs):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), "utf-8")
    return path


def gnmt(*arguments, stdin=b""):
    """Run the command; return its exit code, stdout and stderr."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, timeout=600
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()
