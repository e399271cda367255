"""What all formats share: encodings, refusals, folders, the command and the Python calls."""

import codecs
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy import gnmt
from translators import shout, translated

from gnmt_tf import Status, UserError
from gnmt_tf.documents import format_of, translate_document
from gnmt_tf.documents.files import translate_path

SAMPLES = {
    "text": "A dog\n\n  a café\n",
    "html": "<!DOCTYPE html>\n<P class=a>A&#32;café\n  is <b>here</b>&nbsp;&copy<br/>\n"
    "<img alt=x>\n",
    "markdown": "---\ntitle: A\n---\n# A café\n\n* a \\* _dog_\n  [b] &amp;  \n  c\n\n[b]: /b\n",
    "po": 'msgid ""\nmsgstr ""\n"Language: fr\\n"\n\n#: a\nmsgid "café"\nmsgstr ""\n',
    "xliff": "<xliff>\n<file>\n<trans-unit>\n <source>a\n<g>café</g></source>\n"
    "</trans-unit></file></xliff>",
    "srt": "1\n00:00:01,000 --> 00:00:02,000\n<i>A café\nis</i>\n\n"
    "2\n00:00:02,000 --> 00:00:03,000\nhere\n",
    "vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\n<v A>A caf&#233;\nis here\n",
    "json": '{\n  "a": ["A caf\\u00e9\\/", {"b": "c"}]\n}\n',
}


@pytest.mark.parametrize("format", sorted(SAMPLES.keys() - {"po", "xliff"}))
def test_text_that_does_not_change_keeps_its_bytes(format):
    assert translated(SAMPLES[format], format, list) == SAMPLES[format]


@pytest.mark.parametrize("format", SAMPLES)
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_from_windows_gives_the_same_result_in_its_own_form(format, codec):
    def saved(text):
        return ("\ufeff" + text.replace("\n", "\r\n")).encode(codec)

    clean = translated(SAMPLES[format], format)
    assert "CAF" in clean
    assert translate_document(saved(SAMPLES[format]), format, shout, ("en", "fr")) == saved(clean)


@pytest.mark.parametrize("format", SAMPLES)
@given(st.data())
def test_a_mangled_file_is_translated_or_refused(format, data):
    scraps = re.findall(r"\w+|\W", SAMPLES[format])
    edits = st.tuples(st.integers(0, len(scraps) - 1), st.sampled_from(["", *scraps]))
    for place, scrap in data.draw(st.lists(edits, max_size=5)):
        scraps[place] = scrap
    try:
        result = translated("".join(scraps), format)
    except UserError as error:
        result = None
        assert "\n" not in str(error)  # noqa: PT017
    if result is not None:
        translated(result, format)  # it still parses


@pytest.mark.parametrize(
    ("format", "data", "cause"),
    [
        ("json", b'{"a": 1,\n"b"}', "line 2: not valid JSON"),
        ("json", b"[" * 100_000, "512 levels"),
        ("html", b"<div>" * 100_000, "512 levels"),
        ("markdown", b">" * 100_000, "512 levels"),
        ("xliff", b"<a>" * 100_000, "512 levels"),
        ("xliff", b"<xliff><file></xliff>", "line 1: not valid XML"),
        ("xliff", b"<tmx/>", "not XLIFF"),
        ("xliff", b'<!DOCTYPE x [<!ENTITY a "b">]><xliff>&a;</xliff>', "declares entities"),
        ("po", b'msgid "a"\nmsgstr ""\nhello', "line 3: not a valid PO"),
        ("po", b'msgid "a"\n', "not a valid PO"),
        ("srt", b"1\n00:01 -> 00:02\nHi", "line 1: not a cue's timing"),
        ("vtt", b"Hello", "not WebVTT"),
        ("srt", b"\ncaf\xe9", "line 2: not UTF-8"),
        ("html", b"<meta charset=nothing>", "unknown encoding"),
        ("html", b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        ("text", b"%PDF-1.7\n", "binary"),
        ("docx", codecs.BOM_UTF8, "not a DOCX"),
        ("html", b"word " * 30_000, "over 100 KB"),
        ("html", b" " * 32_000_001, "32,000,000 bytes"),
        ("pdf", b"", "unknown format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(format, data, cause):
    with pytest.raises(UserError, match=cause):
        translate_document(data, format, shout, ("en", "fr"))


def test_the_extension_decides():
    names = ["a.HTM", "b.fr.pot", "c.xlf", "test.en", "README"]
    assert list(map(format_of, names)) == ["html", "po", "xliff", "text", "text"]
    with pytest.raises(UserError, match=r"cannot translate a \.yaml file"):
        format_of("en.yaml")


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.fixture
def site(tmp_path):
    files = {"a.md": "dog", "in/b.json": '["cat"]', "in/c.css": "p {}", ".git/d.txt": "secret"}
    for name, text in files.items():
        (path := tmp_path / "en" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "en"


def test_a_folder_becomes_a_folder_even_inside_itself(site):
    for _ in range(2):
        shares = []
        translate_path(site, site / "fr", None, shout, None, shares.append)
        assert tree(site / "fr") == {"a.md": "DOG", "in/b.json": '["CAT"]', "in/c.css": "p {}"}
        assert (shares, shares[-1]) == (sorted(shares), 1)


def test_a_format_chooses_among_the_files_of_a_folder(site, tmp_path):
    translate_path(site, tmp_path / "fr", "json", shout, None)
    assert tree(tmp_path / "fr") == {"a.md": "dog", "in/b.json": '["CAT"]', "in/c.css": "p {}"}


def test_a_folder_is_never_its_own_target(site, tmp_path):
    with pytest.raises(UserError, match="a folder of its own"):
        translate_path(site, site / "in" / "..", None, shout, None)
    (tmp_path / "fr").mkdir()
    (tmp_path / "fr/a.md").symlink_to(site / "a.md")
    translate_path(site, tmp_path / "fr", None, shout, None)
    assert (site / "a.md").read_text() == "dog"


def test_one_refusal_does_not_stop_a_folder(site, tmp_path):
    (site / "0.json").write_text("{")
    code, _, err = gnmt("translate", "-i", site, "-o", tmp_path / "fr")
    assert (code, set(tree(tmp_path / "fr"))) == (1, {"a.md", "in/b.json", "in/c.css"})
    assert re.fullmatch(r".*0\.json: line 1: not valid JSON.*\n.*1 of 3 .*\n", err)


@pytest.mark.parametrize(
    ("name", "data", "option"),
    [("a.po", b"Hello", []), ("a.png", b"PNG\n..\0", []), ("a.md", b"Hello", ["--align"])],
)
def test_the_command_refuses_in_a_line_and_writes_nothing(name, data, option, tmp_path):
    (source := tmp_path / name).write_bytes(data)
    code, out, err = gnmt("translate", "-i", source, "-o", tmp_path / "out" / name, *option)
    assert (code, out, err.count("\n"), list(tmp_path.iterdir())) == (1, "", 1, [source])


def test_the_command_and_the_calls_agree(shipped, tmp_path):
    [dog] = shipped.translate(["I have a dog."])
    (source := tmp_path / "en.json").write_text('{"dog": "I have a dog."}')
    assert shipped.translate_file(source, tmp_path / "fr.json") == Status.OK
    written = (tmp_path / "fr.json").read_text("utf-8")
    assert json.loads(written) == {"dog": dog.text}
    assert gnmt("translate", "--format", "json", stdin=source.read_bytes()) == (0, written, "")


def test_texts_in_markup_have_the_results_of_their_sentences(shipped):
    dog, cat = shipped.translate(["I have a dog.", "The cat is black."])
    page = "<p>{}</p><pre>open door</pre><p><b>{}</b></p>"
    texts = [page.format("I have\na dog.", "The cat is black."), b"\xff", "<i>" * 999, ""]
    result, *others = shipped.translate(texts, format="html")
    assert result.text == page.format(dog.text, cat.text)
    assert result.score == pytest.approx(dog.score + cat.score)
    assert result.confidence == pytest.approx(min(dog.confidence, cat.confidence))
    assert [one.status for one in others] == [Status.INVALID_UTF8, Status.TOO_LONG, Status.OK]


def test_the_graph_carries_every_kind_of_tag_and_a_glossary(shipped):
    source = "I put **my bicycle** by `the door`[^1],  \nand [left](/a).\n\n[^1]: 1"
    [result] = shipped.translate([source], format="markdown", glossary={"bicycle": "biclou"})
    counts = [result.text.count(x) for x in ("**", "biclou", "`the door`", "  \n", "](/a)", "g1")]
    assert counts == [2, 1, 1, 1, 1, 0]
