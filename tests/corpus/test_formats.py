import gzip
import io
import json
import tarfile
import zipfile

import pyarrow
import pyarrow.parquet
import pytest
from corpora import EN_FR, ENGLISH, FR_EN, FRENCH, PAIRS, REVERSED, read, saved

from gnmt_tf import UserError
from gnmt_tf.corpus import records, xml_units
from gnmt_tf.corpus.files import File, plain_path

RECORDS = [{"id": n, "translation": {"en": s, "fr": t}} for n, (s, t) in enumerate(PAIRS)]


def tmx(*units):
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    body = "".join(f"<tu>{''.join(variant(*x) for x in unit.items())}</tu>\n" for unit in units)
    return f'<tmx version="1.4"><header srclang="*all*"/><body>{body}</body></tmx>'


def xliff(*files):
    """From each file's attributes and units."""
    body = "".join(f"<file {own}><body>{units}</body></file>" for own, units in files)
    return f'<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">{body}</xliff>'


def unit(source, target, more=""):
    return f"<trans-unit><source>{source}</source><target>{target}</target>{more}</trans-unit>"


TO_FRENCH, TO_GERMAN = (f'source-language="en" target-language="{x}"' for x in ("fr", "de"))


def test_inline_codes_become_fields_and_formatting_goes(tmp_path):
    source = (
        r'<ph x="7"/> <bpt i="1">{\b </bpt>owes<ept i="1">}</ept> <ph x="8">\f<sub>a</sub></ph>'
    )
    target = '<ph x="8"/> <hi>dus</hi><ph type="lb"/>par <ph x="7"/>'
    path = saved(tmp_path / "a.tmx", tmx({"en": source, "fr": target}))
    assert read(path)[0] == [("{1} owes {2}", "{2} dus par {1}")]
    units = unit('<g id="1">Hi</g> <x id="a"/><!-- c -->!', '<bx id="1"/>Salut <x id="a"/> !')
    path = saved(tmp_path / "a.xlf", xliff((TO_FRENCH, units)))
    assert read(path)[0] == [("Hi {1}!", "Salut {1} !")]


def test_regions_are_one_language_unless_one_is_asked_for(tmp_path):
    units = {"en-US": "Color", "fr-FR": "Couleur"}, {"en-GB": "Lorry", "fr-FR": "Camion"}
    path = saved(tmp_path / "a.tmx", tmx(*units))
    assert read(path)[0] == read(path, EN_FR)[0] == [("Color", "Couleur"), ("Lorry", "Camion")]
    pairs, report = read(path, ("en-GB", "fr"))
    assert (pairs, report.dropped) == ([("Lorry", "Camion")], {"missing language": 1})


@pytest.mark.parametrize(
    ("units", "target"),
    [
        ([{"en": "Car", "fr-FR": "Voiture", "fr-CA": "Char"}], "fr"),
        ([{"en": "Car", "zh-CN": "汽车"}, {"en": "Book", "zh-TW": "書"}], "zh"),
    ],
)
def test_rival_kinds_of_a_language_are_refused(tmp_path, units, target):
    with pytest.raises(UserError, match=f"more than one kind of '{target}'"):
        read(saved(tmp_path / "a.tmx", tmx(*units)), ("en", target))


def test_each_file_in_an_xliff_has_its_own_languages(tmp_path):
    files = (TO_GERMAN, unit("Dog", "Hund") * 1500), (TO_FRENCH, unit("Dog", "Chien"))
    pairs, report = read(saved(tmp_path / "a.xlf", xliff(*files)), EN_FR)
    assert (pairs, report.dropped) == ([("Dog", "Chien")], {"missing language": 1500})
    with pytest.raises(UserError, match="its languages are en, fr, de; choose two"):
        read(saved(tmp_path / "b.xlf", xliff(*files[::-1])))


def test_an_xliff_that_names_one_language_can_be_turned(tmp_path):
    path = saved(tmp_path / "a.xlf", xliff(('source-language="en"', unit("Dog", "Chien"))))
    assert read(path)[0] == [("Dog", "Chien")]
    assert read(path, FR_EN)[0] == [("Chien", "Dog")]


def test_a_cat_tools_segments_are_rows_and_its_drafts_and_matches_are_not(tmp_path):
    marked = '<mrk mtype="seg" mid="1">{}</mrk> <mrk mtype="seg" mid="2">{}</mrk>'.format
    more = (
        f"<seg-source>{marked('Go.', 'Stop.')}</seg-source>"
        "<alt-trans><source>Went.</source><target>Allé.</target></alt-trans>"
        '<seg-defs xmlns="sdl"><seg id="1" conf="Translated"/><seg id="2" conf="Draft"/></seg-defs>'
    )
    units = unit("Go. Stop.", marked("Va.", "Pars."), more)
    units += f'<group translate="no">{unit("Acme", "Acme")}</group>'
    pairs, report = read(saved(tmp_path / "a.sdlxliff", xliff((TO_FRENCH, units))))
    assert pairs == [("Go.", "Va.")]
    assert report.dropped == {"marked as unfinished": 1, "not for translation": 1}


def test_xliff_2_has_its_state_on_the_segment(tmp_path):
    segment = "<segment {}><source>{}</source><target>{}</target></segment>".format
    body = segment('state="initial"', "Go.", "Go.") + segment("", "Stop.", "Halte.")
    text = (
        f'<xliff version="2.0" srcLang="en" trgLang="fr"><file><unit>{body}</unit></file></xliff>'
    )
    pairs, report = read(saved(tmp_path / "a.xlf", text.encode("utf-16")))
    assert (pairs, report.dropped) == ([("Stop.", "Halte.")], {"marked as unfinished": 1})


def test_xml_that_has_been_read_is_let_go():
    files = [(TO_FRENCH, f"<note/><group>{unit('a', 'b')}</group>" * 500)] * 40
    file = File("a.xlf", plain_path("a.xlf"), io.BytesIO(xliff(*files).encode()))
    units = enumerate(xml_units.elements(file, "trans-unit"))
    held = [len(list(one.getroottree().iter())) for number, one in units if number % 500 == 0]
    assert len(held) == 40
    assert max(held) < 5000


@pytest.mark.parametrize(
    ("rule", "forms"),
    [
        ("n > 1", ["un", "des"]),
        ("n==0 ? 0 : n==1 ? 1 : 2", ["aucun", "un", "des"]),
        ("n==1 ? 0 : n==2 ? 1 : 2", ["un", "deux", "des"]),
        ("EXPRESSION", ["un", "des"]),
    ],
)
def test_po_plurals_follow_the_headers_rule(tmp_path, rule, forms):
    text = f'msgid ""\nmsgstr "Plural-Forms: nplurals={len(forms)}; plural={rule};\\n"\n\n'
    text += 'msgid "one"\nmsgid_plural "some"\n'
    text += "".join(f'msgstr[{number}] "{form}"\n' for number, form in enumerate(forms))
    pairs, report = read(saved(tmp_path / "a.po", text))
    assert pairs == [("one", "un"), ("some", "des")]
    assert report.passed_over.total() == len(forms) - 2


def test_a_po_is_in_the_charset_that_it_declares(tmp_path):
    text = (
        'msgid ""\nmsgstr "Content-Type: text/plain; charset=KOI8-R\\n"\nmsgid "Tea"\nmsgstr "Чай"'
    )
    path = saved(tmp_path / "a.po.gz", gzip.compress(text.encode("koi8-r")))
    assert read(path)[0] == [("Tea", "Чай")]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("window", [300, 1 << 20])
def test_a_json_array(tmp_path, monkeypatch, indent, window):
    monkeypatch.setattr(records, "MAX_RECORD_CHARACTERS", window)
    for array in RECORDS, PAIRS:
        text = "\ufeff" + json.dumps(array * 20, indent=indent, ensure_ascii=False) + "\r\n"
        pairs, report = read(saved(tmp_path / "a.json", text))
        assert (pairs, report.dropped) == (PAIRS, {"duplicate": 76})


def test_a_record_without_a_pair_is_counted(tmp_path):
    odd = [{"fr": "Seul"}, {"en": "Ten", "fr": 10}, {"en": None, "fr": "Rien"}]
    text = "".join(json.dumps(record) + "\n" for record in odd + RECORDS)
    pairs, report = read(saved(tmp_path / "a.jsonl", text))
    assert (pairs, report.dropped) == (PAIRS, {"missing language": 1, "not text": 1, "empty": 1})


def test_parquet(tmp_path):
    path = tmp_path / "a.parquet"
    for rows in RECORDS, [{"url": "https://a.example", "en": s, "fr": t} for s, t in PAIRS]:
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path, row_group_size=3)
        assert read(path)[0] == PAIRS
        assert read(path, FR_EN)[0] == REVERSED


@pytest.mark.parametrize(("suffix", "mode"), [("tgz", "gz"), ("tar.xz", "xz"), ("tar", "")])
def test_a_tar_archive(tmp_path, suffix, mode):
    with tarfile.open(path := tmp_path / f"a.{suffix}", f"w:{mode}") as archive:
        for name, lines in ("a.fr", FRENCH), ("README.txt", ["a\tb"]), ("a.en", ENGLISH):
            archive.add(saved(tmp_path / name, "\n".join(lines)), f"./corpus/{name}")
    assert read(path)[0] == PAIRS
    assert read(path, FR_EN)[0] == REVERSED


@pytest.mark.parametrize(
    ("stem", "expected"), [("Africa.en-fr", PAIRS), ("Tens.fr-en", REVERSED), ("frames", PAIRS)]
)
def test_an_archives_direction_is_not_in_the_letters_of_its_name(tmp_path, stem, expected):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr(f"{stem}.fr", "\n".join(FRENCH))
        archive.writestr(f"{stem}.en", "\n".join(ENGLISH))
    assert read(path)[0] == expected


_ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
REFUSALS = {
    "deep.json": ("[" * 200_000, "line 1: expected one JSON array"),
    "deep.jsonl": ('{"a":' * 20_000, "line 1: expected one JSON object"),
    "cut.json": (json.dumps(RECORDS, indent=1)[:-2], r"line \d\d: expected one JSON array"),
    "two.json": (json.dumps(RECORDS) * 2, "expected one JSON array"),
    "map.json": ('{"Yes": "Oui", "Cat": "Chat"}', "expected a record for each pair"),
    "tags.xlf": (xliff((TO_FRENCH, "<a/>" * 1_100_000)), "1,000,000 tags"),
    "deep.xlf": (xliff((TO_FRENCH, "<g>" * 9000)), "cannot be read"),
    "none.tmx": (tmx(), "has no translation units"),
    "grows.tmx": (f'<!DOCTYPE t [<!ENTITY e0 "a">{_ENTITIES}]>' + tmx({"en": "&e9;"}), "entity"),
    "a.po": ('msgid "a"\nmsgstr "b"\nwhat\n', "line 3: this is not PO"),
    "a.parquet": ("PAR1", "cannot be read"),
    "a.tgz": ("text", "cannot be read"),
    "a.xlsx": ("PK", "save the sheet as CSV"),
    "wide.tsv": ("a\t" * 2000, "more than 1,000 columns"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_is_one_line_that_names_the_file(tmp_path, name):
    content, message = REFUSALS[name]
    with pytest.raises(UserError, match=rf"^\S+{name}.*{message}.*$"):
        read(saved(tmp_path / name, content))
