"""`evaluate`, `score`, `tune` and `plot`, on the shipped model. The sentences are model-written."""

import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest
import sacrebleu
import toy
from toy import gnmt

from gnmt_tf import UserError
from gnmt_tf.reports import plots
from gnmt_tf.workflows import plot_network, plot_results
from gnmt_tf.workflows.evaluate import evaluate
from gnmt_tf.workflows.score import rerank
from gnmt_tf.workflows.tune import tune

PAIRS = toy.PAIRS[::3]
DOOR, PORTE = "The door is open.", "La porte est ouverte."


@pytest.fixture
def corpus(tmp_path):
    return toy.write(tmp_path / "test.tsv", PAIRS)


def lines(path, texts):
    path.write_text("".join(f"{text}\n" for text in texts), "utf-8")
    return path


def test_several_references_count_as_in_sacrebleu(corpus, tmp_path):
    first, said = [t for _, t in PAIRS], [t for _, t in toy.JARGON[::3]]
    second = ["" if n % 4 else text for n, text in enumerate(said)]
    result = evaluate(
        [corpus], lines(tmp_path / "a", said), references=[lines(tmp_path / "b", second)]
    )
    expected = sacrebleu.corpus_bleu(said, [first, [text or None for text in second]])
    assert result.bleu.value == pytest.approx(expected.score)
    assert result.bleu.value > evaluate([corpus], tmp_path / "a").bleu.value
    with pytest.raises(UserError, match="has 99 lines but the test set has 100 pairs"):
        evaluate([corpus], lines(tmp_path / "short", said[1:]))


def test_a_file_of_translations_may_keep_the_test_sets_blank_lines(tmp_path):
    sides = [lines(tmp_path / f"a.{x}", [y, "", y]) for x, y in {"en": DOOR, "fr": PORTE}.items()]
    for texts in ([PORTE, "", PORTE], [PORTE, PORTE]):
        assert evaluate(sides, lines(tmp_path / "said", texts)).bleu.value == pytest.approx(100)


def test_the_bootstrap_tells_a_real_difference_from_none(corpus, tmp_path, shipped):
    said = [result.text for result in shipped.translate(s for s, _ in PAIRS)]
    systems = {"same": said, "near": ["Non.", *said[1:]], "far": ["Non."] * 50 + said[50:]}
    p = {}
    for name, texts in systems.items():
        code, out, _ = gnmt(
            "evaluate", corpus, "--against", lines(tmp_path / name, texts), "--json"
        )
        p[name] = json.loads(out)["bleu_against"]["p_value"]
    assert code == 0
    assert p["far"] < 0.01 < 0.05 < p["near"] < p["same"] == 1


def test_a_language_named_in_words_gets_its_tokeniser(tmp_path):
    corpus = toy.write(tmp_path / "a.tsv", [("Hello.", "你好，我的朋友。")])
    (ours := tmp_path / "ours.txt").write_text("你好，我的朋友们。\n", "utf-8")
    assert "tok:zh" in evaluate(corpus, ours, languages=("English", "Chinese")).bleu.signature
    assert "tok:zh" in evaluate(corpus, ours, languages=("en", "zh-Hans")).bleu.signature


def test_score_gives_each_pairs_figures_and_the_perplexity(tmp_path):
    pairs = [(DOOR, PORTE), ("the red car", "la voiture rouge"), ("the red car", "le pain")]
    rows = lines(tmp_path / "a.tsv", [*map("\t".join, pairs * 2), "one column"])
    code, out, err = gnmt("score", rows, "--json")
    *records, bad = map(json.loads, out.splitlines())
    assert (code, [(r["source"], r["target"]) for r in records]) == (1, pairs * 2)
    assert bad["log_probability"] is None
    assert err.startswith("line 7 is not scored")
    assert records[1]["perplexity"] < records[2]["perplexity"] / 3
    total, pieces = (sum(r[key] for r in records) for key in ("log_probability", "pieces"))
    assert err.endswith(f"perplexity {math.exp(-total / pieces):.3f} over {pieces} pieces\n")


def test_reranking_goes_by_the_mean_of_both_scores(tmp_path, shipped):
    sources = lines(tmp_path / "en", [DOOR, "No candidates.", DOOR])
    listed = ["0 ||| Le chat dort. ||| lm= -3 ||| -1", f"0 ||| {PORTE} ||| lm= -4 ||| -2 ||| 0-0"]
    listed += ["", f"2 ||| {PORTE} ||| -900", "2 ||| Le chat dort. ||| -1"]
    first, none, last = rerank(sources, lines(tmp_path / "list", listed), shipped)
    assert ([x.text for x in first], none) == ([PORTE, "Le chat dort."], [])
    assert last[0].text == "Le chat dort."
    [ours] = shipped.score([(DOOR, PORTE)])
    assert first[0].mean == pytest.approx((-2 + ours.log_probability) / 2, abs=1e-4)
    for bad, cause in [("3 ||| a ||| -1", "sources are 0 to 2"), ("0 ||| a", "expected NUMBER")]:
        with pytest.raises(UserError, match=f"line 1: .*{cause}"):
            rerank(sources, lines(tmp_path / "list", [bad]), shipped)


def test_tuning_scores_each_choice_as_evaluate_does(corpus, shipped):
    result = tune([corpus], alphas=[0, 5], betas=[3], beams=[1])
    assert (result.alphas, result.betas, list(result.beams)) == ([0, 0.8, 5], [0, 3], [1, 4])
    assert result.own == evaluate([corpus], shipped).bleu.value
    assert result.grid[0][1] == evaluate([corpus], shipped, beam=4).bleu.value
    best = result.grid[result.betas.index(result.best["beta"])][
        result.alphas.index(result.best["alpha"])
    ]
    assert best == np.max(result.grid) == result.beams[4] > np.min(result.grid)


def test_tune_prints_and_draws_the_grid(corpus, tmp_path):
    picture = tmp_path / "grid.png"
    code, out, err = gnmt("tune", corpus, "--alpha=0.8", "--beta=0", "--beam=4", "--plot", picture)
    assert (code, "alpha 0.8" in out) == (0, True)
    assert "best: --set alpha=0.8 --set beta=0 --set beam=4" in err
    assert picture.read_bytes().startswith(b"\x89PNG")


def written(figure, tmp_path):
    plots.save(figure, tmp_path / "a.svg")
    return {x.text for x in ElementTree.parse(tmp_path / "a.svg").iter() if x.tag.endswith("text")}


def test_attention_is_drawn_piece_by_piece():
    axes = plot_network.attention("I see 3 black cats.").axes[0]
    source, target = (
        [x.get_text() for x in y] for y in (axes.get_xticklabels(), axes.get_yticklabels())
    )
    weights = axes.images[0].get_array()
    np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-5)
    for word, partner in {"_chats": "_cat", "<number>": "<number>"}.items():
        assert source[weights[target.index(word)].argmax()] == partner


def test_projections_put_like_with_like_and_keep_text_as_text(tmp_path):
    texts = ["The cat sleeps.", "A cat is sleeping.", r"It costs $\frac$ <b>&"]
    words = ["Monday", "Tuesday", "bread"]
    for figure in (plot_network.states(texts), plot_network.embeddings(words)):
        a, b, c = figure.axes[0].collections[0].get_offsets()
        assert math.dist(a, b) < min(math.dist(a, c), math.dist(b, c))
    assert written(plot_network.states(texts), tmp_path) >= set(texts)


def test_bleu_is_drawn_by_length_and_by_rarity(tmp_path):
    pairs = [(DOOR, PORTE)] * 60 + [
        (f"Some zebra {n} grazes far from here.", PORTE) for n in range(60)
    ]
    corpus, common = toy.write(tmp_path / "a.tsv", pairs), toy.write(tmp_path / "b.tsv", pairs[:9])
    systems = {"$a$": lines(tmp_path / "said", [PORTE] * 60 + ["Non"] * 60)}
    by_length = plot_results.by_length([corpus], systems)
    np.testing.assert_allclose(by_length.axes[0].lines[0].get_xydata(), [[4, 100], [7, 0]])
    by_rarity = plot_results.by_rarity([corpus], systems, [common])
    np.testing.assert_allclose(by_rarity.axes[0].lines[0].get_xydata(), [[2.5, 100], [5, 0]])
    assert "$a$" in written(by_length, tmp_path)


def test_the_command_draws_curves_and_refuses_an_unknown_format(tmp_path):
    log = [{"step": 0, "loss": None, "dev_bleu": 1}, {"step": 5, "loss": 2.0, "dev_bleu": 9}]
    lines(tmp_path / "log.jsonl", map(json.dumps, log))
    loss, bleu = (x.lines[0].get_xydata().tolist() for x in plot_results.curves([tmp_path]).axes)
    assert (loss, bleu) == ([[5, 2]], [[0, 1], [5, 9]])
    assert gnmt("plot", "curves", tmp_path, "-o", tmp_path / "a.pdf") == (0, "", "")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    code, _, err = gnmt("plot", "curves", tmp_path, "-o", tmp_path / "a.doc")
    assert (code, err.count("\n")) == (1, 1)
