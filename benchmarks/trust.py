"""Whether `confidence` follows quality, and what a glossary costs. For English to French."""

import re
from typing import Annotated

import sacrebleu
import scipy.stats
import typer

from gnmt_tf import Translator
from gnmt_tf.corpus.reader import Corpus
from gnmt_tf.reports import metrics

# Model-written, as are the sentences below.
_NOUNS = """country pays government gouvernement city ville child enfant woman femme man homme
world monde week semaine month mois day jour price prix problem problème crisis crise law loi
president président minister ministre market marché bank banque war guerre life vie water eau
school école family famille system système project projet decision décision situation situation
history histoire economy économie police police region région century siècle music musique
friend ami father père mother mère car voiture door porte window fenêtre night nuit money argent
team équipe election élection debt dette budget budget result résultat death mort idea idée
patient patient product produit village village church église hospital hôpital army armée
energy énergie player joueur book livre film film morning matin solution solution risk risque
council conseil growth croissance service service article article freedom liberté dog chien"""
_UNTRANSLATABLE = ["asdf qwer zxcv", "xkq vbnm lkjh poiu", "Я не знаю, где находится вокзал."]
_UNTRANSLATABLE += ["Ich habe heute keine Zeit für solche Spiele.", "Mañana iremos a la playa."]
_TERMS, _USUALLY = 50, 0.8


def main(
    corpus: Annotated[list[str], typer.Argument(help="A dev set.")],
    model: Annotated[str | None, typer.Option(help="The default is the included one.")] = None,
) -> None:
    """Print the rank correlation with chrF, and BLEU with and without a glossary."""
    pairs, translator = [(x.source, x.target) for _, x in Corpus(corpus)], Translator.load(model)
    plain = translator.translate([source for source, _ in pairs])
    chrf = [
        sacrebleu.sentence_chrf(x.text, [y]).score for x, (_, y) in zip(plain, pairs, strict=True)
    ]
    confidences = [result.confidence for result in plain]
    print(f"Spearman: {scipy.stats.spearmanr(confidences, chrf).statistic:.2f}")
    highest = max(result.confidence for result in translator.translate(_UNTRANSLATABLE))
    above = sum(confidence > highest for confidence in confidences) / len(pairs)
    print(f"gibberish and foreign text: at most {highest:.2f}, below {above:.1%} of the lines")

    holding, agreed, words = {}, {}, _NOUNS.split()
    for noun, french in zip(words[::2], words[1::2], strict=True):
        pattern = re.compile(rf"(?<![\w./@-]){noun}s?(?![\w@-]|\.\w)")
        rows = holding[noun] = [row for row, (x, _) in enumerate(pairs) if pattern.search(x)]
        same = sum(french in plain[row].text.lower() for row in rows)
        if rows and same >= _USUALLY * len(rows) and len(agreed) < _TERMS:
            agreed[noun] = french
    rows = sorted({row for noun in agreed for row in holding[noun]})
    sources, references = map(list, zip(*(pairs[row] for row in rows), strict=True))
    before, after = (
        metrics.bleu([result.text for result in results], references, "fr").value
        for results in (
            [plain[row] for row in rows],
            translator.translate(sources, glossary=agreed),
        )
    )
    print(f"{len(agreed)} usual terms in {len(rows)} lines: BLEU {before:.2f}, then {after:.2f}")

    others = dict(zip(agreed, reversed(agreed.values()), strict=True))
    texts = dict(zip(rows, translator.translate(sources, glossary=others), strict=True))
    # The network may change a term's last two letters.
    stems = {noun: term[: max(len(term) - 2, 3)] for noun, term in others.items()}
    found = [stems[noun] in texts[row].text.lower() for noun in others for row in holding[noun]]
    print(f"other terms: {sum(found)} of {len(found)} appear")


if __name__ == "__main__":
    typer.run(main)
