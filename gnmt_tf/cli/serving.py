"""The commands for putting an exported model to work: `serve` and `inspect`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gnmt_tf.cli import options
from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder


def serve(
    model: options.Model = None,
    port: Annotated[int, Option(min=0, max=65535, help="For gRPC; 0 picks a free one.")] = 8500,
    rest_port: Annotated[int, Option(min=0, max=65535, help="For REST and the page.")] = 8501,
    host: Annotated[str, Option(help="0.0.0.0 lets in anyone who can reach it.")] = "127.0.0.1",
    name: Annotated[str | None, Option(help="The model's name, in place of its folder's.")] = None,
    threads: Annotated[int | None, Option(min=1, help="The default is one for each core.")] = None,
    queue: Annotated[int, Option(min=1, help="Requests beyond this many are refused.")] = 256,
    timeout: Annotated[
        float, Option(min=0.001, help="Seconds for a REST request, and for stopping.")
    ] = 120,
    cert: Annotated[Path | None, Option(help="A PEM certificate chain, for TLS.")] = None,
    key: Annotated[Path | None, Option(help="The certificate's private key.")] = None,
) -> None:
    """Serve a model over TF Serving's gRPC and REST protocols, with a page to try it on."""
    import asyncio

    from gnmt_tf.server.listen import Ports, listen
    from gnmt_tf.server.service import Service

    folder = ModelFolder.find(options.one(model))
    name = name or folder.name
    if not name or {"/", ":"} & set(name):
        raise UserError(f"{name!r} cannot be a model's name in a URL: give another with --name")
    if not host:
        raise UserError("--host is empty")
    service = Service(folder, name, threads, queue)
    asyncio.run(listen(service, Ports(host, port, rest_port, cert, key), timeout))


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
