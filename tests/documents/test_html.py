import pytest
from translators import asked, saying, shout, translated

from gnmt_tf.documents import translate_document


@pytest.mark.parametrize(
    "kept",
    [
        '<script>if (a < b) say("<p>hello");</script>',
        "<style>p { color: red }</style>",
        "<pre>open <b>door</b>\n  close</pre>",
        "<textarea>some <b>text</b></textarea>",
        '<div translate="no"><p title="red">Red <b>House</b></div>',
        "<div class='big notranslate'>Red <div>inner</div> House</div>",
        '<p lang="de">Guten Tag</p>',
        "<svg><text>chart</text></svg>",
        "<!-- a comment -->",
        "<?php echo 'hello' ?>",
    ],
)
def test_what_is_not_prose_stays(kept):
    assert translated(f"<p>one</p>{kept}<p>two</p>", "html") == f"<p>ONE</p>{kept}<p>TWO</p>"


@pytest.mark.parametrize(
    "kept",
    ["<kbd>Ctrl <kbd>c</kbd> key</kbd>", '<B translate="NO">Red <i>sea</i></B>', "{{ a > b }}"],
)
def test_what_stays_in_a_sentence_reads_as_a_noun(kept):
    assert asked(f"Press {kept} now", "html") == ["Press {g1} now"]
    assert translated(f"Press {kept} now", "html") == f"PRESS {kept} NOW"


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("<p translate=no>red<p>blue", "<p translate=no>red<p>BLUE"),
        ("<ul><li translate=no>red<li>blue</ul>", "<ul><li translate=no>red<li>BLUE</ul>"),
        ("<p>a <code>x</p><p>b", "<p>A <code>x</p><p>B"),
        ("<a translate=no><p>red</p></a> b", "<a translate=no><p>red</p></a> B"),
        ("<a>one<div>two</div>three</a>", "<a>ONE<div>TWO</div>THREE</a>"),
        (
            "<div translate=no>a <b translate=yes>b <i>c</i></b> d</div>",
            "<div translate=no>a <b translate=yes>B <i>C</i></b> d</div>",
        ),
        ("<p>\r\n  a red\r\n  car\r\n</p>\r\n", "<p>\r\n  A RED CAR\r\n</p>\r\n"),
        ("<title>a &amp; b</title>", "<title>A &amp; B</title>"),
    ],
)
def test_elements_end_where_a_browser_ends_them(source, result):
    assert translated(source, "html") == result


def test_the_links_of_a_menu_are_not_a_sentence():
    assert asked("<nav><a>Home</a> | <a>About us</a></nav>", "html") == ["Home", "About us"]


def test_attributes_that_people_read_are_translated():
    page = (
        "<meta name=description content='{0}'><meta name=robots content=all>"
        '<p>{0} <a href="/a" TITLE="{0}">{0}</a> <img alt="{0}" src=a></p>'
        '<input type=submit value="{0}"><input value=name placeholder="{0}">'
    )
    assert translated(page.format("a dog"), "html") == page.format("A DOG")


def test_the_translation_is_escaped():
    result = translated("<img alt=a title='b'><p>c", "html", saying('"><x', "l'a", "<script>&"))
    assert result == "<img alt=\"&quot;&gt;&lt;x\" title='l&#x27;a'><p>&lt;script&gt;&amp;"


@pytest.mark.parametrize(
    ("opening", "target", "result"),
    [
        ("<html>", "fr", '<html lang="fr">'),
        ("<html lang='en-US' xml:lang=en>", "fr", "<html lang='fr' xml:lang=\"fr\">"),
        ("<html lang=en>", "ar", '<html lang="ar" dir="rtl">'),
    ],
)
def test_the_language_is_set(opening, target, result):
    assert translated(f"{opening}a</html>", "html", shout, ("en", target)) == f"{result}A</html>"


@pytest.mark.parametrize(
    ("source", "result"),
    [
        (b"<meta charset=ISO-8859-1>caf\xe9", b"<meta charset=ISO-8859-1>\xe9 &#8594;"),
        (b"<html>cafe", b"<html>&#233; &#8594;"),
        (b"<p>cafe", "<p>é →".encode()),
    ],
)
def test_a_browser_can_decode_the_page(source, result):
    assert translate_document(source, "html", saying("é →"), None) == result
