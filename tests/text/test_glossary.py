"""Terms: found in their forms, shown to the network, and always written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import GLOSSARY, Says, babble, read, through

from gnmt_tf import UserError
from gnmt_tf.text.glossary import ENGLISH_PLURALS, TermMarker

MARK = TermMarker(GLOSSARY, ENGLISH_PLURALS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The red car is at Acme.", "[The bolide is at ACME S.A..]"),
        ("Red\u00a0cars", "[bolide]"),
        ("THE RED CAR", "[THE BOLIDE]"),
        ("See Red Car and two cities", "[See bolide and two école]"),
        ("The red carpet, acme and a bred car", "[The red carpet, acme and a bred car]"),
        ("So it’s at https://Acme.example", "[So c'est at https://Acme.example]"),
        ("See `horse` or <a title=horse>", "[See `horse` or] <a title=horse>"),
        ("我狗了", "[我Rex了]"),
    ],
)
def test_an_exported_glossary_and_one_in_markup_find_the_same_whole_words(text, expected):
    assert through(text, glossary=True) == through(MARK(text).text) == expected


def test_the_network_reads_the_term_and_its_translation():
    assert read("See the horses now") == "See the @ horses = cheval; now"


@pytest.mark.parametrize(
    ("text", "written", "expected"),
    [
        ("See horses", " Les \x10\x07ux", "Les chevaux"),
        ("See cities", " \x10s", "Écoles"),
        ("See a city", " La \x10\x07\x07\x07\x07", "La éco"),
        ("See a <term>cat<to>mère</term>", " Les \x10\x07\x07s", "Les mères"),
        ("See a city", " Rien.", "Rien école."),
    ],
)
def test_the_network_may_change_only_its_ending(text, written, expected):
    assert through(text, Says(written), glossary=True) == expected


def test_markup_goes_before_the_exported_glossary():
    assert through("A <term>horse<to>pony</term> now", glossary=True) == "[A pony now]"


@given(terms=st.lists(st.sampled_from(["horse", "city", "red car"]), min_size=1, max_size=12))
def test_every_term_appears_whatever_the_network_writes(terms):
    output = through(MARK("See " + " or ".join(terms) + " now").text, babble).lower()
    for term in terms:
        assert output.count(GLOSSARY[term][:-2]) == terms.count(term)


def test_places_in_marked_text_lead_back_to_the_original():
    text = "A horse, a red car and a dog"
    marked = MARK(text)
    for word in ("horse", "red car", "dog"):
        start = marked.text.index(word)
        assert text[marked.original(slice(start, start + len(word)))] == word


@pytest.mark.parametrize("entry", [{"": "a"}, {"a": " "}, {"a": "b\nc"}, {"a": "</term>"}])
def test_what_markup_cannot_carry_is_refused(entry):
    with pytest.raises(UserError, match="glossary entry"):
        TermMarker(entry, ())
