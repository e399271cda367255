"""PO, XLIFF and JSON."""

import gettext
import io
import json

import babel
import babel.messages.pofile
import lxml.etree
import pytest
from translators import asked, saying, shout, translated

from gnmt_tf import UserError
from gnmt_tf.documents import plural_forms, translate_document

HEADER = r"""msgid ""
msgstr ""
"Language: fr\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=(n > 1);\n"

"""
TEMPLATE = r"""#, fuzzy
msgid ""
msgstr ""
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#, python-format
msgid "One file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""
"""


def catalogue(text):
    return babel.messages.pofile.read_po(io.StringIO(text), abort_invalid=True)


def test_po_gets_only_its_empty_translations():
    entries = r"""# Done.
msgid "Yes"
msgstr   "Oui"

#, c-format
#~ msgid "Old"
#~ msgstr ""

#: a.c:1
{0}#| msgid "Earlier"
msgctxt "menu"
msgid ""
"Say \"hi\"\n"
"now\n"
msgstr {1}

#,{2} c-format
msgid "Open %s"
msgstr {3}
"""
    filled = "#, fuzzy\n", '""\n"SAY \\"HI\\"\\n"\n"NOW\\n"', " fuzzy,", '"OPEN %s"'
    source = HEADER + entries.format("", '""', "", '""')
    assert translated(source, "po") == HEADER + entries.format(*filled)


@pytest.mark.parametrize(
    ("language", "sent", "forms"),
    [
        ("fr", ["One file", "2 files"], ("ONE FILE", "%d FILES")),
        ("ja", ["2 files"], ("%d FILES",)),
        ("ru", ["1 files", "2 files", "5 files"], ("%d FILES",) * 3),
    ],
)
def test_po_gets_the_plural_forms_of_its_language(language, sent, forms):
    assert asked(TEMPLATE, "po", ("en", language)) == sent
    result = catalogue(translated(TEMPLATE, "po", shout, ("en", language)))
    assert (str(result.locale), result.charset) == (language, "utf-8")
    assert (result.num_plurals, result["One file"].string) == (len(forms), forms)
    assert result["One file"].fuzzy


# Vietnamese catalogues have one form, where CLDR has two.
@pytest.mark.parametrize("language", sorted(plural_forms.RULES.keys() - {"vi"}))
def test_plural_rules_sort_numbers_as_cldr_does(language):
    ours, cldr = gettext.c2py(plural_forms.RULES[language]), babel.Locale(language).plural_form
    pairs = {(ours(n), cldr(n)) for n in range(300)}
    assert len(pairs) == len(dict(pairs)) == len({category for _, category in pairs})


def test_po_without_a_header_gets_one():
    result = catalogue(translated('msgid "tea"\nmsgstr ""', "po", saying("thé")))
    assert (str(result.locale), result["tea"].string, result["tea"].fuzzy) == ("fr", "thé", True)


@pytest.mark.parametrize(("answer", "codec"), [("thé", "ISO-8859-1"), ("œuf", "UTF-8")])
def test_po_keeps_its_charset_if_it_can(answer, codec):
    source = HEADER.replace("UTF-8", "ISO-8859-1") + '# é\nmsgid "x"\nmsgstr ""\n'
    result = translate_document(source.encode("latin-1"), "po", saying(answer), ("en", "fr"))
    expected = f'{HEADER.replace("UTF-8", codec)}# é\n#, fuzzy\nmsgid "x"\nmsgstr "{answer}"\n'
    assert result == expected.encode(codec)


@pytest.mark.parametrize(
    ("source", "answer", "result"),
    [
        ("%s has %lu", "{g2} à {g1}", "%s à %lu"),
        ("%1$s has %2$s", "{g2} à {g1}", "%2$s à %1$s"),
        ("On %Y-%m", "Le {g1}-{g2}", "Le %Y-%m"),
        ("Hello %s", "100 % {g1}", "Hello %s"),
        ("Hello {name}", "Salut {name", "Hello {name}"),
        ("Open\tCtrl", "Ouvrir<br g1/>Ctrl", "Ouvrir\tCtrl"),
        ("Of {name}", "D'{name}", "D’{name}"),
        ("Sa&ve", "Sauver", "Sau&ver"),
        ("Save _As", "Copier sous", "_Copier sous"),
        ("R&D", "Recherche", "Recherche"),
        ("Bad user_name", "Mauvais user_name", "Mauvais user_name"),
    ],
)
def test_a_message_stays_fit_for_its_program(source, answer, result):
    assert json.loads(translated(json.dumps(source), "json", saying(answer))) == result


def test_json_changes_only_in_its_values():
    layout = (
        '{{\n\t"a key" : ["{0}", 1.50, null, {{"b": "{0}"}}],\n\t"@a": {{"note": "x"}},"c":"{0}"}}'
    )
    assert translated(layout.format('a \\"b\\"\\n'), "json") == layout.format('A \\"B\\"\\n')
    assert translated('["caf\\u00e9"]', "json") == '["CAF\\u00c9"]'


XLIFF_1 = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="en"{}><body>{}</body></file></xliff>"""
XLIFF_2 = """<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"{}>
<file id="f"><unit id="1">{}</unit></file></xliff>"""
REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
FRENCH = ' target-language="fr"'


@pytest.mark.parametrize(
    ("source", "target", "result"),
    [
        ("\n  <source>a &amp; b</source>", "", f"\n  <target {REVIEW}>A &amp; B</target>"),
        ("<source>a</source>", '<target state="new"/>', f"<target {REVIEW}>A</target>"),
        (
            "<source><![CDATA[a <]]></source>",
            "<target> </target>",
            f"<target {REVIEW}>A &lt;</target>",
        ),
        (
            '<source>a <g id="1">b</g> <ph id="2">code</ph></source>',
            "",
            f'<target {REVIEW}>A <g id="1">B</g> <ph id="2">code</ph></target>',
        ),
        (
            '<source>a b</source><seg-source><mrk mtype="seg" mid="1">a</mrk> '
            '<mrk mtype="seg" mid="2">b</mrk></seg-source>',
            '<target><mrk mtype="seg" mid="1">un</mrk> <mrk mtype="seg" mid="2"/></target>',
            f'<target {REVIEW}><mrk mtype="seg" mid="1">un</mrk> '
            '<mrk mtype="seg" mid="2">B</mrk></target>',
        ),
    ],
)
def test_xliff_1_gets_its_empty_targets(source, target, result):
    unit = f'<trans-unit id="1">{source}{{}}<note>a note</note></trans-unit>'
    expected = XLIFF_1.format(FRENCH, unit.format(result))
    assert translated(XLIFF_1.format("", unit.format(target)), "xliff") == expected


@pytest.mark.parametrize(
    "unit",
    [
        "<trans-unit><source>a</source><target>un</target></trans-unit>",
        '<group translate="no"><trans-unit><source>a</source></trans-unit></group>',
        "<trans-unit><source/></trans-unit>",
    ],
)
def test_xliff_that_needs_nothing_stays(unit):
    assert translated(XLIFF_1.format("", unit), "xliff") == XLIFF_1.format("", unit)


def test_xliff_2_gets_its_empty_targets():
    text = '{} <pc id="1">{}</pc> <sc id="2"/>{}<ec startRef="2"/> <ph id="3"/>'
    source = f"<source>{text.format(*'abc')}</source>"
    document = XLIFF_2.format("", f'<segment state="initial">{source}</segment>')
    assert asked(document, "xliff") == ["a <g1>b</g1> <g2>c</g2> {g3}"]
    assert translated(document, "xliff") == XLIFF_2.format(
        ' trgLang="fr"',
        f'<segment state="translated" subState="gnmt:needs-review">{source}'
        f"<target>{text.format(*'ABC')}</target></segment>",
    )


def test_xliff_stays_well_formed():
    document = XLIFF_1.format("", "<trans-unit><source>a</source></trans-unit>")
    root = lxml.etree.fromstring(translated(document, "xliff", saying("</target>&\x01]]>")))
    assert root.findtext(".//{*}target") == "</target>&]]>"


@pytest.mark.parametrize(
    ("text", "format"), [(HEADER, "po"), (XLIFF_1.format(FRENCH, ""), "xliff")]
)
def test_a_catalogue_of_another_language_is_refused(text, format):
    with pytest.raises(UserError, match=r"fr, but the model translates .*de"):
        translated(text, format, shout, ("en", "de"))
