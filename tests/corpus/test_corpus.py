import csv
import functools
import gzip
import http.server
import io
import json
import runpy
import threading
import zipfile

import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

from gnmt_tf import UserError
from gnmt_tf.corpus.cleaning import Report, usable_pairs
from gnmt_tf.corpus.glossary import read_glossary
from gnmt_tf.corpus.languages import english_name
from gnmt_tf.corpus.lines import line_batches
from gnmt_tf.corpus.reader import Corpus
from gnmt_tf.formats.limits import MAX_ROW_BYTES
from gnmt_tf.workflows.corpus import read_corpus

PAIRS = [
    ("No", "Non"),
    ("Yes, please.", "Oui, s'il vous plaît."),
    ('"Stop," he said; I did.', "« Stop », dit-il ; j'ai obéi."),
    ('She said "go"', 'Elle a dit "va"'),
    *toy.PAIRS[:4],
]
REVERSED = [(target, source) for source, target in PAIRS]
TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)
ENGLISH, FRENCH = ("".join(f"{pair[side]}\n" for pair in PAIRS) for side in (0, 1))


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def read(*locations, langs=None):
    return list(usable_pairs(Corpus(locations, langs), Report()))


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def archive(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as zipped:
        for name, text in files.items():
            zipped.writestr(name, text)
    return content.getvalue()


class Trickle(io.BytesIO):
    def read1(self, size=-1):
        return super().read1(2)


@given(
    lines=st.lists(st.text("a\r\x0c\x85\u2028é").map(lambda text: text + "z"), min_size=1),
    ending=st.sampled_from(["\n", "\r\n"]),
    bom=st.booleans(),
    last=st.booleans(),
)
def test_lines_are_split_on_lf_alone(lines, ending, bom, last):
    content = ("\ufeff" * bom + ending.join(lines) + ending * last).encode()
    for stream in (io.BytesIO(content), Trickle(content)):
        assert [line.decode() for batch in line_batches(stream, "a.txt") for line in batch] == lines


def test_an_endless_line_is_not_held_in_memory():
    stream = io.BytesIO(b"x" * (30 * MAX_ROW_BYTES) + b"\nnext\n")
    long, after = (line for batch in line_batches(stream, "a.txt") for line in batch)
    assert MAX_ROW_BYTES < len(long) < 2 * MAX_ROW_BYTES
    assert after == b"next"


@pytest.mark.parametrize("separator", ["\t", ",", ";", "|"])
@pytest.mark.parametrize(
    "top",
    [
        [],
        [["en", "fr"]],
        [["English words/sentences", "French words/sentences"]],
        [["SOURCE", "Target"]],
        [["My corpus"], [], ["source_text", "target_text"]],
        [["My corpus", ""], ["", ""]],
    ],
)
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_table_reads_the_same_however_it_was_saved(save, separator, top, quoting):
    text = table([*top, *PAIRS[:2], [], ["", ""], *PAIRS[2:]], delimiter=separator, quoting=quoting)
    assert read(save("pairs.CSV", "\ufeff" + text)) == PAIRS


def test_quotation_marks_in_a_plain_tsv_are_text(save):
    pairs = [('"Hello."', '"Salut."'), ('"It began', '"Ça commença'), ('so."', 'ainsi."'), *PAIRS]
    assert read(save("a.tsv", "".join(f"{s}\t{t}\n" for s, t in pairs))) == pairs


@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_quoted_cell_may_hold_line_breaks_and_tabs(save, separator):
    rows = [("One\ntwo", "Un\tdeux"), ("Three four", "Trois\nquatre"), *PAIRS]
    expected = [("One two", "Un deux"), ("Three four", "Trois quatre"), *PAIRS]
    assert read(save("a.txt", table(rows, delimiter=separator))) == expected


def test_extra_columns_are_passed_over(save):
    numbered = [(n, "eng", s, n + 90, t, "CC-BY someone") for n, (s, t) in enumerate(PAIRS)]
    assert read(save("a.tsv", table(numbered, delimiter="\t"))) == PAIRS
    headed = [("id", "note", "French", "de", "English"), *((1, "x", t, "y", s) for s, t in PAIRS)]
    path = save("b.csv", table(headed))
    assert read(path, langs=("en", "fr")) == PAIRS
    with pytest.raises(UserError, match=r"b.csv, line 1: .*--langs"):
        read(path)


def test_aligned_files(save):
    english, french = save("a.en", ENGLISH), save("a.fr.gz", gzip.compress(f"{FRENCH}\n".encode()))
    corpus = Corpus([english, french])
    assert list(usable_pairs(corpus, Report())) == PAIRS
    assert corpus.languages == ("en", "fr")
    assert read(english, french, langs=("fr", "en")) == REVERSED


def test_aligned_files_of_unequal_length_are_refused_with_both_counts(save):
    with pytest.raises(UserError, match=r"a.src has 8 lines but \S+a.tgt has 10: line 9"):
        read(save("a.src", ENGLISH), save("a.tgt", FRENCH + "Un.\nDeux.\n"))


def test_json_lines(save):
    nested = "".join(
        json.dumps({"id": 1, "translation": {"en": s, "fr": t}}) + "\n\n" for s, t in PAIRS
    )
    path = save("a.jsonl", nested)
    assert read(path) == PAIRS
    assert read(path, langs=("fr", "en")) == REVERSED
    flat = "".join(json.dumps({"target": t, "id": 1, "source": s}) + "\n" for s, t in PAIRS)
    assert read(save("b.jsonl", flat)) == PAIRS


TMX = """<?xml version="1.0"?><tmx version="1.4"><header srclang="en-GB"/><body>
<tu><tuv xml:lang="fr-FR"><seg>Le chat &amp; moi</seg></tuv>
<tuv xml:lang="en-GB"><seg>The <hi>cat</hi> &amp; me</seg></tuv></tu>
<tu><tuv xml:lang="EN-GB"><seg>Alone</seg></tuv></tu></body></tmx>"""
XLIFF_1 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
<file source-language="en" target-language="fr" original="x" datatype="plaintext"><body>
<trans-unit id="1"><source>The cat &amp; me</source><target>Le chat &amp; moi</target></trans-unit>
<trans-unit id="2"><source>New</source><target state="needs-translation">New</target></trans-unit>
<trans-unit id="3"><source>Alone</source></trans-unit></body></file></xliff>"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"
trgLang="fr"><file id="f"><unit id="1"><segment><source>The cat &amp; me</source>
<target>Le chat &amp; moi</target></segment></unit></file></xliff>"""
PO = """msgid ""\nmsgstr "Language: fr\\nContent-Type: text/plain; charset=UTF-8\\n"\n
msgid "The cat "\n"& me"\nmsgstr "Le chat & moi"\n
#, fuzzy\nmsgid "Open"\nmsgstr "Fermer"\n\nmsgid "Alone"\nmsgstr ""\n"""


@pytest.mark.parametrize(
    ("name", "content"), [("a.tmx", TMX), ("a.xlf", XLIFF_1), ("a.xliff", XLIFF_2), ("a.po", PO)]
)
def test_localisation_formats(save, name, content):
    path = save(name, "\ufeff" + content.replace("\n", "\r\n"))
    assert read(path) == [("The cat & me", "Le chat & moi")]
    assert read(path, langs=("fr", "en")) == [("Le chat & moi", "The cat & me")]
    with pytest.raises(UserError, match=rf"{name}, line \d: no 'de'"):
        read(path, langs=("en", "de"))


def test_archives_as_downloaded(save):
    strays = {"_about.txt": "A\tB\n", "README.md": "Hi", "__MACOSX/._fra.txt": "\0", "x/": ""}
    assert read(save("a.zip", archive(strays | {"x/fra.txt": TSV, "notes.txt": "Thanks"}))) == PAIRS
    opus = {"Books.fr-en.en": ENGLISH, "Books.fr-en.fr": FRENCH, "Books.fr-en.ids": "1\t2\n"}
    path = save("b.zip", archive(strays | opus))
    assert read(path) == REVERSED
    assert read(path, langs=("en", "fr")) == PAIRS
    with pytest.raises(UserError, match=r"holds test.tsv, train.tsv"):
        read(save("c.zip", archive({"train.tsv": TSV, "test.tsv": TSV})))


def test_a_url(save, tmp_path):
    save("a.tsv.gz", gzip.compress(TSV.encode()))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        assert read(f"{address}/a.tsv.gz?download=1") == PAIRS
        with pytest.raises(UserError, match=r"cannot download \S+/b.tsv: .*404"):
            read(f"{address}/b.tsv?token=secret")
        server.shutdown()


def test_what_is_left_out_is_downloaded_once(save, tmp_path):
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    save("test.csv", f"en,de\n{PAIRS[0][0]},Nein\n")
    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        without = f"http://127.0.0.1:{server.server_port}/test.csv"
        kept = list(read_corpus(save("a.tsv", TSV), languages=("en", "fr"), without=without))
        server.shutdown()
    assert (kept, asked) == (PAIRS[1:], ["/test.csv"])


def test_the_table_of_languages_is_what_cldr_gives():
    table = runpy.run_path(str(toy.ROOT / "packaging/write_languages.py"))["table"]()
    assert json.loads((toy.ROOT / "gnmt_tf/corpus/languages.json").read_bytes()) == table


def test_a_language_has_its_english_name():
    names = {"fra": "French", "Deutsch": "German", "ceb": "Cebuano", "xyz": "xyz"}
    assert {label: english_name(label) for label in names} == names


def test_several_corpora_share_one_direction(save):
    more = save("more.csv", table([("fr", "en"), ("Bonjour", "Hello")]))
    last = save("last.txt", "Bye\tSalut\n")
    found = read(save("a.en", ENGLISH), save("a.fr", FRENCH), more, last)
    assert found == [*PAIRS, ("Hello", "Bonjour"), ("Bye", "Salut")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", TSV.encode("latin-1", "replace"), "a.tsv, line 2: not UTF-8"),
        ("a.tsv", TSV.encode("utf-16"), "a.tsv is UTF-16, not UTF-8"),
        ("a.tsv", TSV.replace("\n", "\r"), "lines end in CR"),
        ("a.txt", ENGLISH, "expected two columns"),
        ("a.csv", 'a,b\nc,d\n"e,f\n' + "g,h\n" * 9, "line 3: a quotation mark"),
        ("a.jsonl", '{"en": "a", "fr": "b"}\n{"en": "c\n', "line 2: expected one JSON object"),
        ("a.jsonl", "[1]\n", "line 1: expected a JSON object"),
        ("a.tsv.gz", gzip.compress(TSV.encode())[:-20], "a.tsv.gz cannot be read"),
        ("a.zip", "PK", "a.zip cannot be read"),
        ("a.tmx", TMX[:-9], "a.tmx cannot be read.*line 4"),
    ],
)
def test_a_bad_file_is_refused_by_name(save, name, content, message):
    with pytest.raises(UserError, match=message):
        read(save(name, content))


def test_the_report_accounts_for_every_row(save):
    rows = [
        "I would like to go to the station tomorrow.\t我明天想去车站。",
        "Hi.\t",
        "Yes.\tOui, et je vais vous dire longuement pourquoi.",
        f"{'a' * 3000}\t{'b' * 3000}",
        "No tab",
        "Go.\tVa !",
        "Go.\tVa\u202f!",
    ]
    report = Report()
    assert (
        len(list(usable_pairs(Corpus([save("a.tsv", "\n".join(rows))]), report)))
        == report.kept
        == 2
    )
    reasons = ["empty", "length ratio", "too long", "wrong number of columns", "duplicate"]
    assert report.dropped == dict.fromkeys(reasons, 1)
    assert "a.tsv, line 7" in report.first_dropped["duplicate"]


def test_one_undecodable_line_among_many_is_counted_and_more_are_refused(tmp_path):
    path, rows = tmp_path / "a.tsv", [f"{s}\t{t}\n".encode() for s, t in toy.PAIRS]
    path.write_bytes(b"".join([*rows[:7], b"Tea\tTh\xe9\n", *rows[7:]]))
    assert list(usable_pairs(Corpus(path, lenient=True), report := Report())) == toy.PAIRS
    assert report.first_dropped == {"not UTF-8": f"{path}, line 8"}
    path.write_bytes(b"".join(rows).decode().encode("cp1252"))
    with pytest.raises(UserError, match="line 4: not UTF-8"):
        list(usable_pairs(Corpus(path, lenient=True), Report()))


def test_a_corpus_that_is_cleaned_on_several_cores_keeps_its_order_and_loses_its_repeats(tmp_path):
    pairs = [(f"No. {n % 30_001}", f"N° {n % 30_001}") for n in range(0, 280_000, 7)]
    kept = list(usable_pairs(Corpus(toy.write(tmp_path / "a.tsv", pairs)), report := Report()))
    assert kept == list(dict.fromkeys(pairs))
    assert report.dropped == {"duplicate": len(pairs) - len(kept)}


TBX_2008 = """<martif xml:lang="en"><text><body><termEntry>
<langSet xml:lang="fr"><tig><term>bécane</term>
<termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></tig>
<ntig><termGrp><term>vélo</term></termGrp></ntig></langSet>
<langSet xml:lang="en"><tig><term>bike</term></tig><tig><term>cycle</term></tig></langSet>
</termEntry><termEntry><langSet xml:lang="en"><tig><term>car</term></tig></langSet></termEntry>
</body></text></martif>"""
TBX_2019 = """<tbx xmlns="urn:iso:std:iso:30042:ed-2" xml:lang="en"><text><body><conceptEntry>
<langSec xml:lang="en"><termSec><term>bike</term></termSec><termSec><term>cycle</term></termSec>
</langSec><langSec xml:lang="fr"><termSec><term>bécane</term></termSec><termSec><term>vélo</term>
<termNote type="administrativeStatus">preferredTerm-admn-sts</termNote></termSec></langSec>
</conceptEntry></body></text></tbx>"""


@pytest.mark.parametrize("content", [TBX_2008, TBX_2019], ids=["2008", "2019"])
def test_a_term_base_gives_each_synonym_the_preferred_translation(save, content):
    assert read_glossary(save("a.tbx", content), None) == {"bike": "vélo", "cycle": "vélo"}


def test_a_glossary_refuses_two_translations_of_a_term(save):
    assert read_glossary(save("a.csv", "fr,en\nvélo,bike\n"), ("en", "fr")) == {"bike": "vélo"}
    with pytest.raises(UserError, match="line 2: 'bike' already has"):
        read_glossary(save("b.tsv", "bike\tvélo\nbike\tmoto\n"), None)
