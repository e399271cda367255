"""The commands for putting an exported model to work: `serve` and `inspect`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gnmt_tf.cli import options
from gnmt_tf.server import HOST, PORT, QUEUE, REST_PORT, TIMEOUT


def serve(
    model: Annotated[
        list[str] | None,
        Option(
            "--model",
            "-m",
            help="A model folder, a run, a folder of models or a models.config; repeatable. "
            "The default is English to French.",
        ),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="For gRPC; 0 picks a free one.")] = PORT,
    rest_port: Annotated[int, Option(min=0, max=65535, help="For REST and the page.")] = REST_PORT,
    host: Annotated[str, Option(help="0.0.0.0 lets in anyone who can reach it.")] = HOST,
    name: Annotated[str | None, Option(help="The model's name, in place of its folder's.")] = None,
    threads: options.Threads = None,
    queue: Annotated[int, Option(min=1, help="Requests beyond this many are refused.")] = QUEUE,
    timeout: Annotated[
        float, Option(min=0.001, help="Seconds for a REST request, and for stopping.")
    ] = TIMEOUT,
    cert: Annotated[Path | None, Option(help="A PEM certificate chain, for TLS.")] = None,
    key: Annotated[Path | None, Option(help="The certificate's private key.")] = None,
    api_keys: Annotated[
        Path | None, Option(help="A file of keys, one a line. Clients must send one of them.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, Option(help="A site whose pages may call the server; repeatable.")
    ] = None,
    access_log: Annotated[
        str | None,
        Option(metavar="FILE", help="Log each request, without its text, here; - is stdout."),
    ] = None,
) -> None:
    """Serve models over TF Serving's and LibreTranslate's protocols, and on a web page."""
    from gnmt_tf.server.listen import serve

    serve(
        model,
        host=host,
        port=port,
        rest_port=rest_port,
        name=name,
        threads=threads,
        queue=queue,
        timeout=timeout,
        cert=cert,
        key=key,
        api_keys=api_keys,
        allow_origins=allow_origin or (),
        access_log=access_log,
    )


def inspect(
    path: Annotated[str | None, Argument(metavar="[MODEL]", help="The same as -m.")] = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Show a model's languages, limits, sizes, scores and signatures."""
    from gnmt_tf.workflows.inspect import inspect

    facts = inspect(options.one([*([path] if path else []), *(model or [])]))
    print(json.dumps(facts, ensure_ascii=False) if as_json else "\n".join(_outline(facts)))


def _outline(facts: dict[str, Any], indent: str = "") -> list[str]:
    lines, width = [], max(map(len, facts), default=0)
    for key, value in facts.items():
        if isinstance(value, dict):
            lines += [f"{indent}{key}", *_outline(value, indent + "  ")]
        else:
            shown = ", ".join(value) if isinstance(value, list) else value
            shown = f"{shown:,}" if type(shown) is int else "unknown" if shown is None else shown
            lines.append(f"{indent}{key:{width}}  {shown}")
    return lines
