import lxml.etree
import pytest
from hypothesis import given
from hypothesis import strategies as st
from translators import STAND_IN, asked, saying, translated


@pytest.mark.parametrize(
    ("markup", "sent"),
    [
        ("<b><i> All of it. </i></b><img>", "All of it."),
        ("A <a><b>red</b></a> car", "A <g1>red</g1> car"),
        ("Call <a><code><b>f</b></code></a> now", "Call {g1} now"),
        ("A note<sup><a>1</a></sup> here", "A note<g1/> here"),
        ("It costs <b>1,299.50</b> now", "It costs <g1>1,299.50</g1> now"),
        ("A <u>c</u>at and a d<!-- -->og", "A <g1>cat</g1> and a dog<g2/>"),
        ("One<i> </i>two", "One<g1/> two"),
        ("One<br>two", "One<br g1/>two"),
        ("Type &lt;g1&gt; <b>here</b>", "Type <g1> <gg1>here</gg1>"),
        ("Type &lt;keep&gt; here", "Type {g1} here"),
    ],
)
def test_tags_take_few_slots(markup, sent):
    assert asked(markup, "html") == [sent]


def test_a_text_that_recurs_is_translated_once():
    assert asked("<p>Yes <b>sir</b><p>Yes <i>sir</i><p>12", "html") == ["Yes <g1>sir</g1>"]


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        ("<g2>c</g2> <g1>b</g1> a", "<i>c</i> <b>b</b> a"),
        ("a <g1>b <g2>c</g1> d</g2>", "a <b>b </b>c<i> d</i>"),
        ("a <g1>b</g1> <g1>b</g1> <g2>c</g2>", "a <b>b</b> b <i>c</i>"),
        ("a <g1></g1> <g2>c</g2>", "<b>a</b>  <i>c</i>"),
        ("", "x <b>y</b> <i>z</i>"),
    ],
)
def test_tags_follow_the_translation_as_far_as_is_sound(answer, result):
    assert translated("x <b>y</b> <i>z</i>", "html", saying(answer)) == result


SOURCE = "<p>Go <a>to <b>the</b> shop</a><img/> with <code>x</code>,<br/>and <i>back</i>.</p>"
PARTS = [*STAND_IN.split(asked(SOURCE, "html")[0]), "<p>", "&", "]]>", "\0", "\n"]


@given(st.lists(st.sampled_from(PARTS)))
def test_any_answer_leaves_each_tag_once_and_well_nested(parts):
    root = lxml.etree.fromstring(translated(SOURCE, "html", saying("".join(parts))))
    assert sorted(one.tag for one in root.iter()) == ["a", "b", "br", "code", "i", "img", "p"]
    assert root.find("a/b") is not None
    assert root.find(".//code").text == "x"
