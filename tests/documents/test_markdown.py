import html
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from translators import asked, saying, translated

render = MarkdownIt().enable(["table", "strikethrough"]).render


@pytest.mark.parametrize(
    "kept",
    [
        "```sh\nmake clean\n```",
        "    open door\n    close window",
        "$$\nx is big\n$$",
        '[ref]: /page "the title"',
        "<!-- a\n\ncomment -->",
        "<script>\nstart now\n\nstop\n</script>",
        '<div translate="no">\n\nRed *House*\n\n</div>',
        "[TOC]",
        "{% include some page %}",
    ],
)
def test_what_is_not_prose_stays(kept):
    assert translated(f"one\n\n{kept}\n\ntwo\n", "markdown") == f"ONE\n\n{kept}\n\nTWO\n"


@pytest.mark.parametrize(
    "layout",
    [
        "## {0} {{#anchor}}\n\n{0}\n===\n",
        "- {0}\n  1. [x] {0}\n\n> [!NOTE]\n> {0}  \n> {0}\\\n> {0}\n",
        "| {0} | `a \\| b` {0} |\n|---|--:|\n| **{0}** | {0} \\| {0} |\n",
        '{0} [{0} `x`](/a_b "{0}") ![{0}](b.png) <https://a.org> https://a.org/_b_c {0}',
        "{0}[^n] <kbd>ctrl</kbd> <b title='{0}'>{0}</b> $x_i$ ~~{0}~~\n\n[^n]: {0}\n",
        "> <p align=center>\n> {0}\n> </p>\n",
        ':::tip\n{0}\n:::\n\n!!! note "title"\n    {0}\n',
        "{0}\n: {0}\n\n{{{{ a }}}} {0} {{{{ b }}}}",
        "\\*{0}\\* _{0}_ ***{0}***",
    ],
)
def test_only_the_words_change(layout):
    assert translated(layout.format("é dog"), "markdown") == layout.format("É DOG")


def test_wrapped_lines_are_one_sentence():
    assert asked("> - a *red\n>   car* is\n>   here\n", "markdown") == [
        "a <g1>red car</g1> is here"
    ]


def test_a_link_that_was_its_own_label_still_leads_there():
    result = translated("See [cats] or [dogs][].\n\n[cats]: /c\n[dogs]: /d", "markdown")
    assert render(result) == '<p>SEE <a href="/c">CATS</a> OR <a href="/d">DOGS</a>.</p>\n'


@pytest.mark.parametrize("value", ["A dog", "'A dog'", '"A dog"', "A dog # why"])
@pytest.mark.parametrize("answer", ["Note : l'eau", '"Oui"', "No", "Un chien"])
def test_front_matter_keeps_its_keys_and_stays_yaml(value, answer):
    source = f"---\nlayout: post\ntitle: {value}\nsummary: one\n  two\n---\n"
    front = yaml.safe_load(translated(source, "markdown", saying(answer)).split("---")[1])
    assert front == {"layout": "post", "title": answer, "summary": "one two"}


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        ("l'<g1>eau</g1>x", "l'<em>eau</em>x"),
        ("<g1>« eau »</g1>!", "<em>« eau »</em>!"),
        ("a<g1>(b)</g1>", "a<em>(b)</em>"),
    ],
)
def test_emphasis_works_wherever_it_lands(answer, result):
    assert render(translated("the _water_", "markdown", saying(answer))) == f"<p>{result}</p>\n"


def test_code_spans_do_not_run_together():
    assert translated("`a` or `b`", "markdown", saying("{g1}{g2} ou")) == "`a` `b` ou"


def test_lines_may_end_in_a_carriage_return():
    layout = "---\rtitle: {0}\r---\r{0}\r\r```\rcode\r```\r"
    assert translated(layout.format("dog"), "markdown") == layout.format("DOG")


SYNTAX = [*"*_`[]()<>#+-=~|!\\&:.", " ", " ", "1", "a", "amp;", "<b>", "---", "***"]


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(SYNTAX), min_size=1, max_size=6).map("".join).filter(str.strip),
    st.sampled_from(["@", "# @", "- @", "> @", "| @ |\n|-|", "[@](/a)", "**@**"]),
)
def test_the_translation_is_never_read_as_syntax(answer, layout):
    shown = render(translated(layout.replace("@", "word"), "markdown", saying(answer)))
    expected = render(layout.replace("@", "word"))
    assert re.findall("<[^>]*>", shown) == re.findall("<[^>]*>", expected)
    assert html.unescape(re.sub("<[^>]*>", "", shown)).strip() == answer.strip()
