"""LibreTranslate's API, through a published client and plain HTTP."""

import httpx
import pytest
import servers
from libretranslate_aio import BadRequestError, LibreTranslate

from gnmt_tf import Translator
from gnmt_tf.formats.limits import MAX_ROW_BYTES

TEXT = "The door is open, and my brother is waiting in the kitchen.\n\nYou are tired."
FRENCH = "La porte est ouverte, et mon frère attend dans la cuisine."
GERMAN = "Die Tür ist offen, und mein Bruder wartet in der Küche."
HTML = (
    '<p class="a">You are <a href="/x?a=1&amp;b=2">tired</a> &lt;3</p><script>go("Yes.")</script>'
)
ASKED = {"q": TEXT, "source": "en", "target": "fr"}


@pytest.fixture(scope="module")
def toy_model(tmp_path_factory):
    return servers.toy_model(tmp_path_factory.mktemp("models") / "toy")


@pytest.fixture(scope="module")
def server(toy_model):
    other = servers.copy_of_included(toy_model.with_name("other"), ["eng", "zh_Hans"])
    with servers.running("-m", "included", "-m", toy_model, "-m", other) as started:
        yield started


@pytest.fixture(scope="module")
def http(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=120) as client:
        yield client


@pytest.fixture(scope="module")
def client(server, http):
    return LibreTranslate(server.url, client=http)


def test_text_and_its_alternatives(client, shipped):
    [expected] = shipped.translate([TEXT], n_best=3)
    answer = client.translate(TEXT, "en", "fr", alternatives=2)
    assert answer.translated_text == expected.text
    assert answer.alternatives == [other.text for other in expected.alternatives]
    assert client.translate([TEXT, ""], "EN", "fr-CA").translated_text == [expected.text, ""]


@pytest.mark.parametrize("times", [1, 300])
def test_html(client, shipped, times):
    answer = client.translate(HTML * times, "auto", "fr", format="html").translated_text
    assert answer == shipped.translate([HTML * times], format="html")[0].text != HTML * times
    for kept in ('<p class="a">', 'href="/x?a=1&amp;b=2"', "&lt;3", 'go("Yes.")'):
        assert kept in answer


@pytest.mark.parametrize("source", ["en", "auto"])
def test_a_file(client, http, shipped, tmp_path, source):
    file = tmp_path / "Mon résumé.v2.HTML"
    file.write_text(f"<h1>{TEXT}</h1>\r\n{HTML}")
    shipped.translate_file(file, tmp_path / "expected.html")
    url = client.translate_file(file, source, "fr").translated_file_url
    fetched = http.get(url)
    assert fetched.content == (tmp_path / "expected.html").read_bytes()
    assert fetched.headers["Content-Type"] == "application/octet-stream"
    assert fetched.headers["Content-Disposition"].endswith("Mon%20r%C3%A9sum%C3%A9.v2.fr.HTML")
    assert http.get(url.replace("file/", "file/0")).status_code == 404


@pytest.mark.parametrize(("name", "cause"), [("a.png", "must end in"), ("a.docx", "(?i)docx")])
def test_a_file_that_cannot_be_read(client, tmp_path, name, cause):
    (tmp_path / name).write_bytes(b"\x89PNG")
    with pytest.raises(BadRequestError, match=cause):
        client.translate_file(tmp_path / name, "en", "fr")


def test_languages_and_settings(client):
    assert [(one.code, one.name, one.targets) for one in client.languages()] == [
        ("en", "English", ["en", "fr", "zh-Hans"]),
        ("fr", "French", ["fr"]),
        ("zh-Hans", "Chinese (Hans)", ["zh-Hans"]),
    ]
    settings = client.frontend_settings()
    assert ".docx" in settings.supported_files_format
    assert not settings.key_required
    assert client.health()


def test_detection(client):
    guesses = [client.detect(text)[0] for text in (TEXT, FRENCH, GERMAN)]
    assert [guess.language for guess in guesses] == ["en", "fr", "de"]
    assert all(50 < guess.confidence <= 100 for guess in guesses)
    for text in (TEXT, "Menu", "", "😀"):
        assert client.translate(text, "auto", "fr").detected_language.language == "en"
    assert client.translate(FRENCH, "auto", "fr").translated_text == FRENCH
    with pytest.raises(BadRequestError, match="no model translates de to fr"):
        client.translate(GERMAN, "auto", "fr")


def test_json_a_form_and_a_query_are_alike(http, shipped):
    expected = {"translatedText": shipped.translate([TEXT])[0].text}
    parts = {name: (None, value) for name, value in ASKED.items()}
    unused = {"format": "", "api_key": "", "alternatives": None}
    for way in ({"json": ASKED | unused}, {"data": ASKED}, {"files": parts}, {"params": ASKED}):
        assert http.post("/translate", **way).json() == expected


def test_a_model_by_name_and_a_glossary(http, toy_model):
    named = http.post("/translate", json=ASKED | {"model": "toy"}).json()
    assert named["translatedText"] == Translator.load(toy_model).translate([TEXT])[0].text
    with_terms = http.post("/translate", data=ASKED | {"glossary": '{"kitchen": "cambuse"}'})
    assert "cambuse" in with_terms.json()["translatedText"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"source": "en", "target": "fr"}, "q: Field required"),
        (ASKED | {"q": [1]}, "q: "),
        (ASKED | {"q": "\ud800"}, "UTF-8"),
        (ASKED | {"q": ["Yes.", "a" * (MAX_ROW_BYTES + 1)]}, "may hold 102,400"),
        (ASKED | {"target": "de"}, "no model translates en to de"),
        (ASKED | {"target": "zh-Hant"}, "no model translates"),
        (ASKED | {"format": "pdf"}, "format: "),
        (ASKED | {"alternatives": 32}, "alternatives: "),
        (ASKED | {"glossary": {"a": ""}}, "glossary entry"),
        ([], "JSON object"),
    ],
)
def test_a_refusal_names_its_cause(server, body, cause):
    status, answer = server.rest("/translate", body)
    assert status == 400
    assert cause in answer["error"]


@pytest.mark.parametrize("boundary", ["", "; boundary=x"])
@pytest.mark.parametrize("body", [b"", b"--x\r\n\xff\r\n\r\n", b"--x\r\nA: b\r\n\r\nno end"])
def test_a_garbled_form_is_the_clients_fault(server, boundary, body):
    headers = {"Content-Type": f"multipart/form-data{boundary}"}
    assert server.rest("/translate_file", body, headers)[0] == 400
