"""The rules around the network, with stand-ins for it whose output is known."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import Says, babble, hide, read, reverse, run, through

from gnmt_tf.formats.limits import Status


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It rains. We stay!  Do you?", "[It rains.] [We stay!]  [Do you?]"),
        ("  One.\r\n\r\n\tTwo\u2028three\n", "  [One.]\r\n\r\n\t[Two]\u2028[Three]\n"),
        ("it rains. we stay.", "[It rains.] [We stay.]"),
        ("Mr. Lee and J. Doe met, e.g. here.", "[Mr. Lee and J. Doe met, e.g. here.]"),
        ('"Why?" he asked. "No." She left.', '["Why?" he asked.] ["No."] [She left.]'),
        ("Well... maybe. Wait… Go.", "[Well... maybe.] [Wait...] [Go.]"),
        ("It costs 3.50 now.", "[It costs 3,50 now.]"),
        ("We open at 8 a.m. Come early.", "[We open at 8:00.] [Come early.]"),
        ("At 8 a.m. we open.", "[At 8:00 we open.]"),
        (
            "See fig. 4 and approx. twenty, etc. here.",
            "[See fig. 4 and approx. twenty, etc. here.]",
        ),
        ("Go to the U.S. It rains.", "[Go to the U.S.] [It rains.]"),
        ("See Sen. Lee and U.S. Steel.", "[See Sen. Lee and U.S. Steel.]"),
        ('"Go. Come here," she said.', "[« Go.] [Come here, » she said.]"),
        ("Go.\\nCome here.", "[Go.]\\n[Come here.]"),
        (
            "  - Go.\n2) Come\n> — Wait\n- [x] Stay",
            "  - [Go.]\n2) [Come]\n> — [Wait]\n- [x] [Stay]",
        ),
        ("— Go. — Why?", "— [Go.] — [Why?]"),
        (
            "{n, plural, =0 {no cat} one {# cat} other {# cats}}",
            "{n, plural, =0 {[no cat]} one {[# cat]} other {[# cats]}}",
        ),
        (
            "{g, select, male {{n, plural, other {He met {x}}}} other {She}}",
            "{g, select, male {{n, plural, other {[He met {x}]}}} other {[She]}}",
        ),
        ("1. Open it. 2. Shut it.", "1. [Open it.] 2. [Shut it.]"),
        ("<p>One.</p><p>Two</p>", "<p>[One.]</p><p>[Two]</p>"),
        ("🙂 Fine! 🙂🙂 Bye 🙂", "🙂 [Fine!] 🙂🙂 [Bye] 🙂"),
        ("Fine 🙂 Now go 🙂 home", "[Fine] 🙂 [Now go 🙂 home]"),
        ("我很累。狗饿了！", "[我很累。] [狗饿了！]"),
    ],
)
def test_sentences_are_split_and_what_lies_between_comes_back(text, expected):
    assert through(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \t\n",
        "42",
        "?!...",
        "🚀",
        "https://a.example/b",
        "{name}",
        "Ωμέγα",
        "\0\x01\x10",
        "a-" * 40,
    ],
)
def test_text_without_known_words_is_copied(text):
    assert through(text) == text


SPANS = [
    *[
        "https://a.example/x_(y)?q=1&r=%20#top",
        "www.example.net/path",
        "example.com/a.b",
        "ftp://h/f",
    ],
    *["ann.lee+tag@mail.example.co.uk", "mailto:ann@example.org", "http://é.example/" + "a" * 1500],
    *["%s", "%1$s", "%(name)s", "%-5.2f", "%lld", "%@", "%PATH%", "$HOME", "`rm -r x. Y`"],
    *[
        "{0}",
        "{}",
        "{user name}",
        "{{ a.b }}",
        "${total}",
        "%{count}",
    ],
    *["/usr/bin/env", "~/.config/a.toml", "./run", "src/a/b.py", "C:\\Users\\ann", "my-report.pdf"],
    *["user_name", "getUserName", "os.path.join", "open()", "std::vector", "__init__", "H2O"],
    *["--dry-run", "--out=a.txt", "-v", "@ann_lee", "#summer", ":user", ":smile:", "\\alpha"],
    *[
        "$a + b$",
        "\\(x y\\)",
        "x = 2 * y",
        "3.11.2",
        "192.0.2.15",
        "+44 20 7946 0958",
        "2024-01-05",
    ],
    *["<b>", "</s>", '<a href="/x. Y">', "<img/>", "<!-- a note -->", "&nbsp;", "&#160;"],
    *["<code>let x</code>", '<span translate="no">Blue Sky</span>'],
    *["7", "0012345678901234567890", "٣٤", "👍🏽", "👨‍👩‍👧", "🇫🇷", "1️⃣", "™", "£"],
    *["Kraków", "Москва", "東京", "Nguyễn", "nai\u0308ve", "İstanbul"],
]


@pytest.mark.parametrize("span", SPANS)
def test_the_network_sees_one_placeholder_and_the_span_comes_back(span):
    assert through(f"See {span} , then go.", hide).replace("] ", "]") == f"[See * , then go.]{span}"
    assert through(f"See ({span}), then go.", hide).startswith("[See (*), then go.]")
    assert through(f"See {span} here.") == f"[See {span} here.]"


@pytest.mark.parametrize(
    "text",
    [
        "and/or",
        "e-mail",
        "McDonald",
        "he/she/it",
        "well-known",
        "O'Brien",
        "DVDs",
        "e.g. this",
        "one - two",
        "a note:this",
        "5 * three",
        "snake _ case",
        "Fine.Then",
        "US$ or so",
    ],
)
def test_prose_is_not_taken_for_code(text):
    assert "@" not in read(f"See {text} here")


def test_two_prices_are_no_formula():
    assert read("Pay $5 and $6 now") == "Pay $#5 and $#5 now"


def test_unseen_characters_of_an_unspaced_script_are_protected_alone():
    assert through("我很饕餮了。", hide) == "[我很*了。] 饕餮"


def test_a_marked_span_comes_back_without_its_marks():
    assert through("Read <keep>It. The End</keep> and <keep>a<b</keep>.", hide) == (
        "[Read * and *.] It. The End a<b"
    )
    assert through("<keep>Blue Sky</keep>") == "Blue Sky"


@given(spans=st.lists(st.sampled_from(SPANS), min_size=1, max_size=20))
def test_every_span_survives_once_whatever_the_network_writes(spans):
    output = through("See " + " or ".join(spans) + " now.", babble)
    for span in sorted(spans, key=len, reverse=True):
        assert span in output
        output = output.replace(span, "\n", 1)
    assert set(output) <= set("z \n,.-+7")


def test_tags_stay_nested_and_unnumbered_fields_keep_their_order():
    assert through("A <i>x</i> {a} {b} y", reverse).replace(" ", "") == "y{b}{a}<i>x</i>A"
    assert through("A %s x %d y %1$s {}", reverse).replace(" ", "") == "%s%1$sy%dx{}A"


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("A **red** *car* here.", "A^ red^^ car^ here."),
        ("A _red_ ~~car~~.", "A^ red^^ car^."),
        ("See [the car](a/b.md) or ![a cat](c.png) now", "See^ the car^ or^ a cat^ now"),
        ("<b>Red</b> car, <i>old </i>man", "^ Red^ car,^ old^ man"),
    ],
)
def test_marks_leave_their_words_as_they_are(text, seen):
    assert read(text) == seen


def test_pairs_of_marks_follow_their_words():
    says = Says(" Une\x1a voiture\x1b\x18 rouge\x19.")
    assert through("A **red** [car](x).", says) == "Une [voiture](x) **rouge**."


@pytest.mark.parametrize(
    "text",
    ["can&#x27;t", "can&apos;t", "can&rsquo;t", "can\\'t", "c\u200ban'\u0074", "c&shy;a\ufeffn't"],
)
def test_entities_and_invisible_characters_in_a_word_read_as_their_text(text):
    assert read(f"We {text} go") == "We can't go"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We don’t say “no”.", '[We don\'t say "no".]'),
        ("A\u00a0cat \t\u2009 sle\xadeps", "[A cat sleeps]"),
        ("A cafe\u0301 is ﬁne", "[A café is fine]"),
        ("THE CAFÉ IS AT https://a.example/Xy!", "[THE CAFÉ IS AT https://a.example/Xy!]"),
        ('"the iPad is OK"', '["The iPad is OK"]'),
    ],
)
def test_typography_is_evened_out(text, expected):
    assert through(text) == expected


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("THE CAFÉ IS SHUT. WHY?", "The café is shut.|Why?"),
        ("The Old Man And The Dog Met Lee", "The old man and the dog met Lee"),
        ("You must NOT go to the US or NATO.", "You must not go to the US or NATO."),
        ("NEVER go.", "Never go."),
        ("We met Mr. Young and Old Man Lee here.", "We met Mr. Young and Old Man Lee here."),
    ],
)
def test_capitals_for_show_do_not_reach_the_network(text, seen):
    assert read(text) == seen


def test_an_endless_word_is_copied():
    assert through(f"See {'x' * 20_000} now", hide) == f"[See * now] {'x' * 20_000}"


def test_a_long_sentence_is_cut_at_a_clause():
    clause = "the cat sees the dog " * 5
    assert through(f"My {clause.strip()}, {clause * 2}now.").startswith(
        f"[My {clause.strip()},] [the cat"
    )


@pytest.mark.parametrize("text", ["Go " + "the cat " * 2500 + "now", "我" * 500])
def test_nothing_of_an_endless_sentence_is_lost(text):
    parts = through(text)[1:-1].split("] [")
    assert "".join(parts).replace(" ", "") == text.replace(" ", "")
    assert len(parts) > 1


FRAGMENTS = st.sampled_from([b"\xed\xa0\x80", b"\xc0\xaf", b"\xf4\x90\x80\x80", b"e\xcc", b"cat. "])


@given(text=st.lists(st.binary(max_size=2) | st.text().map(str.encode) | FRAGMENTS, max_size=4))
def test_the_status_agrees_with_pythons_own_utf8_decoder(text):
    text = b"".join(text)
    result = run(text)
    output, status = bytes(result.text.numpy()[:-1].tolist()), result.status[0].numpy()
    valid = text.decode(errors="ignore").encode() == text
    assert status == (Status.OK if valid else Status.INVALID_UTF8)
    assert not valid or output.decode(errors="ignore").encode() == output


def test_confidence_falls_with_words_that_training_never_saw():
    known, some, none = (
        float(run(text).confidence[0])
        for text in ("We must go.", "We must qwer.", "Asdf qwer zxcv")
    )
    assert 1 > known > some > none == 0
    assert run("Это не так").confidence[0] == 0
    assert run("42").confidence[0] == 1
