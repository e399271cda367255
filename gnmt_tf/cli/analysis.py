"""The commands that measure a model: `evaluate`, `score` and `tune`."""

import dataclasses
import json
import logging
import math
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from gnmt_tf.cli import options
from gnmt_tf.errors import UserError
from gnmt_tf.formats.locations import is_address
from gnmt_tf.runtime.local import Runtime
from gnmt_tf.runtime.translator import Translator
from gnmt_tf.system import native
from gnmt_tf.text.typography import clean

log = logging.getLogger(__name__)


def evaluate(
    files: options.CorpusFiles,
    model: options.ModelOrAddress = None,
    langs: options.Langs = None,
    columns: options.Columns = None,
    header: options.Header = None,
    trust_langs: options.TrustLangs = False,
    beam: options.Beam = None,
    reference: Annotated[
        list[str] | None, Option(help="A file of further references, a line a pair; repeatable.")
    ] = None,
    translations: Annotated[
        str | None, Option(help="Score this file, a line a pair, and not a model.")
    ] = None,
    against: options.Against = None,
    as_json: options.Json = False,
    runtime: options.RuntimeChoice = Runtime.AUTO,
    timeout: options.Timeout = None,
    ca_file: options.CaFile = None,
) -> None:
    """Score a model on a test set by BLEU and chrF, alone or against another system."""
    from gnmt_tf.workflows.evaluate import evaluate, opened

    if translations and (model or beam):
        raise UserError("--translations takes the place of -m and --beam")
    # One system may be here and the other on a server, so each takes the options that suit it.
    remote: dict[str, Any] = {"timeout": timeout, "ca_file": ca_file}

    def suiting(system: str) -> dict[str, Any]:
        return remote if is_address(system) else {"runtime": runtime}

    ours = translations or Translator.load(model, **suiting(model[0] if model else ""))
    other = opened(against, **suiting(against)) if against else None
    folders = [system.folder for system in (ours, other) if isinstance(system, Translator)]
    if runtime != Runtime.AUTO and not any(folders):
        raise UserError("--runtime is for a model's folder")
    if any(remote.values()) and all(folders):
        raise UserError("--timeout and --ca-file are for a server's address")
    corpus = options.described(files, columns, header, trust_langs)
    result = evaluate(
        corpus, ours, languages=langs, beam=beam, references=reference or (), against=other
    )
    counts = {"pairs": result.pairs, "flagged": result.flagged, "skipped": result.skipped}
    scores = {"BLEU": result.bleu, "chrF": result.chrf}
    compared = dict(zip(scores, result.against or (), strict=False))
    if as_json:
        record: dict[str, Any] = {name.lower(): score.value for name, score in scores.items()}
        record |= {f"{name.lower()}_signature": s.signature for name, s in scores.items()}
        record |= {f"{name.lower()}_against": one._asdict() for name, one in compared.items()}
        print(json.dumps(record | counts))
        return
    for name, score in scores.items():
        print(f"{name} {score.value:.2f}  {score.signature}")
    for name, (value, p_value) in compared.items():
        print(f"{name} {scores[name].value - value:+.2f} against {value:.2f}, p = {p_value:.3f}")
    log.info("%s", ", ".join(f"{count:,} {name}" for name, count in counts.items() if count))


def score(
    files: options.CorpusFiles,
    model: options.ModelOrAddress = None,
    langs: options.Langs = None,
    columns: options.Columns = None,
    header: options.Header = None,
    trust_langs: options.TrustLangs = False,
    rerank: Annotated[
        str | None,
        Option(metavar="LIST", help="A Moses n-best list. CORPUS is then its sources, one a line."),
    ] = None,
    as_json: options.Json = False,
    runtime: options.RuntimeChoice = Runtime.AUTO,
    timeout: options.Timeout = None,
    ca_file: options.CaFile = None,
) -> None:
    """Give each pair's log-probability and perplexity, or rerank another system's n-best list."""
    from gnmt_tf.workflows import score

    translator = Translator.load(model, runtime=runtime, timeout=timeout, ca_file=ca_file)
    if rerank:
        if len(files) != 1:
            raise UserError("--rerank takes one file of sources")
        for ranked in score.rerank(files[0], rerank, translator):
            records = [
                {k: None if v == -math.inf else v for k, v in x._asdict().items()} for x in ranked
            ]
            _write(records if as_json else ranked[0].text if ranked else "")
        return
    total, pieces, flagged = 0.0, 0, 0
    corpus = options.described(files, columns, header, trust_langs)
    for row, result in score.score(corpus, translator, languages=langs):
        record: dict[str, Any] = dict.fromkeys(["log_probability", "perplexity", "score", "pieces"])
        figures, status = "nan\tnan", str(result.status) if result else row.fault
        if result and not result.status:
            total, pieces = total + result.log_probability, pieces + result.pieces
            perplexity = score.perplexity(result.log_probability, result.pieces)
            record |= dataclasses.asdict(result) | {"perplexity": perplexity}
            figures = f"{result.log_probability:.4f}\t{perplexity:.3f}"
        else:
            flagged += 1
            log.warning("line %d is not scored: %s", row.line, status)
        record |= {"status": status, "source": row.source, "target": row.target}
        _write(record if as_json else f"{figures}\t{clean(row.source)}\t{clean(row.target)}")
    sys.stdout.flush()
    if not pieces:
        raise UserError("the corpus has no pairs to score")
    log.info("perplexity %.3f over %s pieces", score.perplexity(total, pieces), f"{pieces:,}")
    if flagged:
        raise Exit(1)


def _write(line: Any) -> None:
    text = line if isinstance(line, str) else json.dumps(line, ensure_ascii=False)
    sys.stdout.buffer.write(f"{text}\n".encode())


def tune(
    files: options.CorpusFiles,
    model: options.Model = None,
    langs: options.Langs = None,
    columns: options.Columns = None,
    header: options.Header = None,
    trust_langs: options.TrustLangs = False,
    alpha: Annotated[list[float] | None, Option(help="A value to try; repeatable.")] = None,
    beta: Annotated[list[float] | None, Option(help="A value to try; repeatable.")] = None,
    beam: Annotated[list[int] | None, Option(help="A size to try; repeatable.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the grid in this .png, .svg or .pdf.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Gets a new version with the best settings.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Try the search's alpha, beta and beam size on a dev set."""
    from gnmt_tf.folder import ModelFolder
    from gnmt_tf.workflows.export import export
    from gnmt_tf.workflows.tune import BEAMS, PENALTIES, tune

    if output:
        native.require_tensorflow()
    if plot:
        from gnmt_tf.reports import plots

        plots.check_format(plot)
    path = ModelFolder.find(options.one(model)).path
    corpus = options.described(files, columns, header, trust_langs)
    result = tune(
        corpus, path, languages=langs, alphas=alpha or PENALTIES, betas=beta, beams=beam or BEAMS
    )
    print(json.dumps(dataclasses.asdict(result)) if as_json else result.tables(), flush=True)
    best = " ".join(f"--set {key}={value:g}" for key, value in result.best.items())
    bleu = result.beams[int(result.best["beam"])]
    log.info("best: %s (BLEU %.2f; the model's own settings give %.2f)", best, bleu, result.own)
    if plot:
        plots.save(result.heat_map(), plot)
    if output:
        export(path, output, settings=result.best)
