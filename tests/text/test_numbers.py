"""A number is one thing, and keeps its value whatever the network writes."""

import re
from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import Says, babble, hide, read, through


@pytest.mark.parametrize(
    ("number", "french"),
    [
        ("-12", "-12"),
        ("1,299.99", "1\u202f299,99"),
        ("−0.5", "−0,5"),
        ("1.5bn", "1,5bn"),
        ("50k", "50k"),
        ("45 m²", "45 m²"),
        ("6.02e23", "6,02e23"),
        ("10-25", "10-25"),
        ("1.5–2.5", "1,5–2,5"),
        ("1 250 000", "1 250 000"),
        ("1,23", "1,23"),
        ("3.11.2", "3.11.2"),
        ("1/2", "1/2"),
        ("5:30 pm", "17:30"),
        ("12 AM", "0:00"),
        ("12.15 p.m.", "12:15"),
        ("9-11 pm", "9-11 pm"),
        ("13:30 pm", "13:30 pm"),
        ("(555) 010-0199", "(555) 010-0199"),
    ],
)
def test_it_is_one_span_in_the_targets_convention_or_as_it_was(number, french):
    assert through(f"See {number} here", hide) == f"[See * here] {french}"


def test_the_hours_of_a_range_are_not_put_on_different_clocks():
    assert through("Come 9 to 11 pm now") == "[Come 9 to 11 pm now]"


@pytest.mark.parametrize(
    ("languages", "expected"),
    [
        (("en", "de"), "1.234,5 or 17:30"),
        (("en", "ja"), "1,234.5 or 17:30"),
        (("en", "xx"), "1,234.5 or 5:30 pm"),
    ],
)
def test_conventions_come_from_the_languages(languages, expected):
    assert through("See 1,234.5 or 5:30 pm", languages=languages) == f"[See {expected}]"


def test_a_source_is_read_by_its_own_convention():
    assert through("See 1.234,5 now", languages=("de", "en")) == "[See 1,234.5 now]"


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("1 day", "#1 day"),
        ("1.5 days", "#1 days"),
        ("2 days", "#5 days"),
        ("In 1999", "In #6"),
        ("The 1st or 23rd", "The #1st or #5rd"),
        ("At 5 pm", "At #7"),
        ("See 3.11.2", "See #"),
    ],
)
def test_the_network_is_told_enough_for_agreement(text, seen):
    assert read(text) == seen


def test_the_network_can_keep_a_version_as_it_was():
    assert through("See 3.11", Says(" v \x10")) == "v 3.11"
    assert through("See 3.11", Says(" v \x08")) == "v 3,11"


def values(text):
    """In English or in French. A generated fraction has fewer digits than a group has."""
    amount = r"((?<![^ ])[-+])?(\d+(?:[,\u202f]\d{3})*)(?:[.,](\d\d?))?(k|M|bn| m²)?"
    return Counter(
        (Decimal(f"{sign}{re.sub(r'\D', '', whole)}.{fraction or 0}"), unit)
        for sign, whole, fraction, unit in re.findall(amount, re.sub("</?b>", "", text))
    )


AMOUNTS = st.builds(
    "{}{}{}{}".format,
    st.sampled_from(["", "", "-", "+"]),
    st.integers(10, 10**9).flatmap(lambda n: st.sampled_from([f"{n}", f"{n:,}"])),
    st.just("") | st.integers(0, 99).map(".{}".format),
    st.sampled_from(["", "", "k", "M", "bn", " m²", "km"]),
)
SPANS = st.sampled_from(["<b>", "</b>", "%s", "{name}", "🙂", "a_b"])
WORDS = st.sampled_from(["cat", "and", "the dog,", "now. Go"])


@given(items=st.lists(st.tuples(WORDS, AMOUNTS | SPANS), min_size=1, max_size=12))
def test_the_values_read_back_equal_the_inputs_whatever_the_network_writes(items):
    text = "See " + " ".join(f"{word} {item}" for word, item in items) + " now."
    output = through(text, babble)
    assert values(text) <= values(output), output
    for span, times in Counter(item for _, item in items if not values(item)).items():
        assert output.count(span) == times
