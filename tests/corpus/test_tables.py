import pytest
from corpora import EN_FR, ENGLISH, FR_EN, FRENCH, GERMAN, PAIRS, REVERSED, read, saved, tsv
from hypothesis import given, settings
from hypothesis import strategies as st

from gnmt_tf import UserError

WORDS = [("table", "table"), ("river", "rivière"), ("window", "fenêtre")]
NUMBERED = [(n, *pair) for n, pair in enumerate(PAIRS)]
THREE = list(zip(ENGLISH, GERMAN, FRENCH, strict=True))


@pytest.fixture
def table(tmp_path):
    return lambda rows: saved(tmp_path / "a.tsv", tsv(rows))


@pytest.mark.parametrize("langs", [None, EN_FR])
@pytest.mark.parametrize("place", [0, 3])
@pytest.mark.parametrize(
    "row",
    [("my", "mon"), ("her", "sa"), ("is", "est"), ("English", "anglais"), ("He is", "El es")],
)
def test_words_that_spell_languages_are_a_pair(table, row, place, langs):
    rows = [*WORDS[:place], row, *WORDS[place:]]
    assert read(table(rows), langs)[0] == rows


@pytest.mark.parametrize("langs", [None, EN_FR])
@pytest.mark.parametrize(
    "header",
    [
        ("id", "source", "fr"),
        ("ID", "Original", "French"),
        ("", "en", "translation"),
        ("No", "English", "French (Canada)"),
        ("n", "eng_Latn", "fra_Latn"),
        ("key", "Frase", "Traducción"),
        ("", "sentence1", "sentence2"),
        ("en", "fr"),  # as R writes it
    ],
)
def test_a_header_is_no_pair(table, header, langs):
    assert read(table([header, *NUMBERED]), langs)[0] == PAIRS


def test_a_role_beside_languages_is_the_language_that_they_lack(table):
    path = table([("source", "de", "fr"), *THREE])
    assert read(path, EN_FR)[0] == PAIRS
    assert read(path, FR_EN)[0] == REVERSED
    with pytest.raises(UserError, match=r"line 1: columns 2 and 3 .* --columns"):
        read(path)


def test_a_column_of_provenance_is_not_the_source(table):
    assert read(table([("source", "en", "fr"), *(("web", *pair) for pair in PAIRS)]))[0] == PAIRS


@pytest.mark.parametrize(
    "rows",
    [
        [("Source", "Cible"), *PAIRS],
        [("title", "Shop", "Boutique"), *((f"a.b{n}", *pair) for n, pair in enumerate(PAIRS))],
        [("my", "mi"), ("dog", "perro")],
        [*WORDS, ("Polish", "Thai"), *WORDS[:1]],
    ],
)
def test_a_doubtful_header_is_refused_until_it_is_settled(table, rows):
    with pytest.raises(UserError, match=r"a.tsv, line \d: .* --header or --no-header"):
        read(path := table(rows))
    assert read(path, header=False)[0] == list(dict.fromkeys(row[-2:] for row in rows))
    assert read(path, header=True)[0][-1] == rows[-1][-2:]


def test_addresses_scores_identifiers_and_credits_are_not_text(table):
    rows = [
        (f"https://a.example/{'x' * n}", f"menu.item_{n}", 0.5, *pair, f"CC-BY 2.0 (France) #{n}")
        for n, pair in enumerate(PAIRS)
    ]
    assert read(table(rows))[0] == PAIRS
    for columns, problem in ([0, 3], "only column 2"), ([0, 0], "no column"):
        with pytest.raises(UserError, match=f"{problem} holds text"):
            read(table([[row[column] for column in columns] for row in rows]))


def test_three_texts_without_a_header_need_languages_or_columns(table):
    with pytest.raises(UserError, match="columns 1, 2 and 3 all hold text; choose with --columns"):
        read(path := table(THREE))
    assert read(path, FR_EN)[0] == read(path, columns=(3, 1))[0] == REVERSED


def test_columns_by_heading(table):
    path = table([("A title",), ("Before", "Other", "After"), *THREE])
    assert read(path, columns=("before", "AFTER"))[0] == PAIRS
    for columns in ("Before", "Later"), (1, 4), (0, 1):
        with pytest.raises(UserError, match="no column"):
            read(path, columns=columns)


@pytest.mark.parametrize("padding", [(), ("",)], ids=["typed", "from a spreadsheet"])
def test_a_stray_tab_costs_its_row_alone(table, padding):
    rows = [(*pair, *padding) for pair in PAIRS]
    pairs, report = read(table([rows[0], ("It rains", "again.", "Il pleut encore."), *rows[1:]]))
    assert (pairs, report.dropped) == (PAIRS, {"wrong number of columns": 1})


def test_a_line_break_in_a_middle_column(table):
    rows = [(9, '"One\ntwo"', "Un deux"), *NUMBERED]
    assert read(table(rows))[0] == [("One two", "Un deux"), *PAIRS]


@pytest.mark.parametrize("separator", [" ||| ", "|||", ";", ",", "|"])
def test_two_tables_are_not_each_others_translation(tmp_path, separator):
    first, second = (
        saved(tmp_path / name, tsv(pairs).replace("\t", separator))
        for name, pairs in (("a.txt", PAIRS[:2]), ("b.txt", PAIRS[2:]))
    )
    assert read([first, second])[0] == PAIRS


def test_punctuation_makes_no_columns(tmp_path):
    with pytest.raises(UserError, match="expected two columns"):
        read(saved(tmp_path / "a.txt", "Well, no.\nYes, please.\nSorry, what?\n"))
    sides = [saved(tmp_path / "a.en", "go|V\n"), saved(tmp_path / "a.fr", "va|V\n")]
    assert read(sides)[0] == [("go|V", "va|V")]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    top=st.sampled_from([[], [("Project:", "Shop"), (), ("en", "fr")], [("source", "target")]]),
    rows=st.lists(
        st.sampled_from([*PAIRS, *WORDS, (), ("", ""), ("One",), ("", "Un"), ("en", "fr")]),
        max_size=8,
    ),
)
def test_every_row_is_a_pair_or_is_counted(tmp_path_factory, top, rows):
    rows = [*top, *PAIRS * 3, *rows, ("a", "b", "c")]
    pairs, report = read(saved(tmp_path_factory.mktemp("rows") / "a.tsv", tsv(rows)))
    assert pairs[:4] == PAIRS
    assert report.kept + report.dropped.total() + report.passed_over.total() == len(rows) - bool(
        top
    )
