import io
import zipfile

import lxml.etree
import pytest
from translators import asked, saying, shout

from gnmt_tf import UserError
from gnmt_tf.documents import translate_document

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
KIND = "application/vnd.openxmlformats-officedocument.wordprocessingml"


def docx(body, **others):
    parts = {"document.main": body, **others}
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        types = (
            f'<Override PartName="/word/{x}.xml" ContentType="{KIND}.{x}+xml"/>' for x in parts
        )
        archive.writestr("[Content_Types].xml", f"<Types>{''.join(types)}</Types>")
        archive.writestr("word/media/a.png", bytes(range(256)))
        for name, content in parts.items():
            archive.writestr(f"word/{name}.xml", f'<w:part xmlns:w="{W[1:-1]}">{content}</w:part>')
    return file.getvalue()


def run(text, look=""):
    return f"<w:r>{look and f'<w:rPr>{look}</w:rPr>'}<w:t xml:space='preserve'>{text}</w:t></w:r>"


def paragraph(*content):
    return f"<w:p><w:pPr><w:jc w:val='center'/></w:pPr>{''.join(content)}</w:p>"


def field(code, result):
    begin, middle, end = (
        f'<w:r><w:fldChar w:fldCharType="{x}"/></w:r>' for x in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>{code}</w:instrText></w:r>{middle}{run(result)}{end}"


def parts(data):
    """Each member, with XML in a canonical form."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {
        name: lxml.etree.canonicalize(content.decode()) if name.endswith(".xml") else content
        for name in archive.namelist()
        if (content := archive.read(name))
    }


def test_formatting_follows_its_words():
    source = paragraph(run("A "), run("red", "<w:b/>"), run(" "), run("car", "<w:i/>"))
    result = paragraph(run("Une "), run("auto", "<w:i/>"), run(" "), run("&lt;rouge", "<w:b/>"))
    translate = saying("Une <g2>auto</g2> <g1><rouge</g1>")
    assert parts(translate_document(docx(source), "docx", translate, None)) == parts(docx(result))


@pytest.mark.parametrize(
    ("content", "sent"),
    [
        (run("A c") + "<w:proofErr/>" + run("at", "<w:noProof/>") + run(" is"), "A cat is"),
        (run("A c") + "<w:bookmarkStart/>" + run("at is"), "A cat<g1/> is"),
        (run("It") + run("’", "<w:kern/>") + run("s") + run(" ", "<w:b/>") + run("me"), "It’s me"),
        (run("Page ") + field("PAGE", "iv") + run(" of it"), "Page {g1} of it"),
        (run("See ") + field("HYPERLINK x", "this"), "See <g1>this</g1>"),
        (run("See ") + f"<w:hyperlink>{run('this', '<w:u/>')}</w:hyperlink>", "See <g1>this</g1>"),
        (run("Run ") + run("make", '<w:rStyle w:val="VerbatimChar"/>'), "Run {g1}"),
        ("<w:r><w:t>Name</w:t><w:tab/><w:t>Age</w:t></w:r>", "Name<br g1/>Age"),
    ],
)
def test_a_paragraph_is_read_as_a_person_reads_it(content, sent):
    assert asked(docx(paragraph(content)), "docx") == [sent]


def everything(word, language):
    plain = paragraph(run(word))
    box = f"<w:r><w:drawing><w:docPr descr='{word}'/><w:txbxContent>{plain}</w:txbxContent>"
    body = [
        f"<w:tbl><w:tr><w:tc>{plain}</w:tc></w:tr></w:tbl>",
        paragraph(run(word), box + "</w:drawing></w:r>", field("PAGE", "iv")),
        paragraph(
            f"<w:ins>{run(word)}</w:ins><w:del><w:r><w:delText>old</w:delText></w:r></w:del>",
            "<w:r><w:footnoteReference w:id='2'/></w:r>",
        ),
    ]
    notes = dict.fromkeys(["header", "footer", "footnotes", "endnotes"], plain)
    styles = f"<w:lang w:val='{language}'/>"
    return docx("".join(body), **notes, styles=styles, comments=paragraph(run("a comment")))


def test_every_part_is_translated_and_all_else_stays():
    source = everything("dog", "en-US")
    result = translate_document(source, "docx", shout, ("en", "fr"))
    assert parts(result) == parts(everything("DOG", "fr"))
    assert translate_document(source, "docx", list, ("en", "fr")) == source


def test_a_small_file_that_unpacks_to_too_much_is_refused():
    with pytest.raises(UserError, match="32,000,000 bytes of XML"):
        translate_document(docx(" " * 32_000_001), "docx", shout, None)


def test_damage_anywhere_is_refused_or_harmless():
    source = docx(paragraph(run("dog")))
    refused = 0
    for place in range(len(source)):
        damaged = source[:place] + bytes([source[place] ^ 0xFF]) + source[place + 1 :]
        try:
            assert "DOG" in str(parts(translate_document(damaged, "docx", shout, None)))
        except UserError:
            refused += 1
    assert refused > len(source) / 2
