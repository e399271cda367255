"""Loads `gnmt-tf serve` from this process, on loopback: its speed, then its behaviour under abuse.

Each client waits for an answer before it asks again. Clients and server share the cores.
"""

import asyncio
import itertools
import json
import random
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import aiohttp
import grpc
import numpy as np
import typer
from more_itertools import chunked
from processes import serving

from gnmt_tf import Translator
from gnmt_tf.formats.limits import MAX_REQUEST_BYTES, MAX_ROW_BYTES
from gnmt_tf.formats.messages import message
from gnmt_tf.formats.signatures import DEFAULT
from gnmt_tf.formats.tensors import predict_request

Rows = list[bytes]
Ask = Callable[..., Awaitable[Rows | str]]
"""Rows, and perhaps a model's name, to their translations or the name of an error."""

_TURNS = 3
_HTTP = {404: "NOT_FOUND", 413: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}


def _over_grpc(channel: grpc.aio.Channel) -> Ask:
    predict = channel.unary_unary("/tensorflow.serving.PredictionService/Predict")
    parse = message("PredictResponse").FromString

    async def ask(rows: Rows, name: str = "en-fr") -> Rows | str:
        request = predict_request(DEFAULT, {"text": rows}, name=name).SerializeToString()
        try:
            return list(parse(await predict(request)).outputs["translation"].string_val)
        except grpc.RpcError as error:
            return error.code().name

    return ask


def _over_rest(session: aiohttp.ClientSession) -> Ask:
    async def ask(rows: Rows, name: str = "en-fr") -> Rows | str:
        body = json.dumps({"inputs": [row.decode(errors="surrogateescape") for row in rows]})
        async with session.post(f"/v1/models/{name}:predict", data=body) as response:
            if response.status != 200:
                return _HTTP[response.status]
            return [text.encode() for text in (await response.json())["outputs"]["translation"]]

    return ask


async def _drive(calls: Iterator[Callable[[], Awaitable[Any]]], clients: int) -> list[Any]:
    """Each call's result and its seconds."""
    done = []

    async def client() -> None:
        for call in calls:
            began = time.perf_counter()
            done.append((await call(), time.perf_counter() - began))

    await asyncio.gather(*(client() for _ in range(clients)))
    return done


async def _speed(protocols: dict[str, Ask], lines: Rows, translator: Translator) -> None:
    print(
        "| Protocol | Lines a request | Clients | Lines a second | Of bulk | Median ms | 99% ms |"
    )
    print("|---" * 7 + "|")
    for (name, ask), size, clients in itertools.product(protocols.items(), (1, 32), (1, 8, 64)):
        bulk = served = 0.0
        waits, count = [], len(lines) if size > 1 else len(lines) // 3
        for turn in chunked(lines[:count], -(-count // _TURNS)):
            began = time.perf_counter()
            translator.translate(turn)
            middle = time.perf_counter()
            calls = (lambda rows=rows, ask=ask: ask(rows) for rows in chunked(turn, size))
            waits += [seconds for _, seconds in await _drive(calls, clients)]
            bulk, served = bulk + middle - began, served + time.perf_counter() - middle
        median, slow = 1000 * np.percentile(waits, [50, 99])
        rate, share = f"{count / served:,.0f}", f"{bulk / served:.0%}"
        print(f"| {name} | {size} | {clients} | {rate} | {share} | {median:.1f} | {slow:.1f} |")


async def _abuse(asks: list[Ask], expected: dict[bytes, bytes], requests: int, pid: int) -> None:
    chance, lines = random.Random(0), list(expected)
    expected = expected | {b"caf\xe9": b"", b"a" * (MAX_ROW_BYTES + 1): b""}
    huge = [b"a" * (MAX_REQUEST_BYTES + 1)]

    async def one() -> str:
        ask, rows = chance.choice(asks), chance.sample(lines, chance.randint(1, 4))
        kind = chance.choices(["good", "bad row", "wrong model", "oversized"], [89, 5, 5, 1])[0]
        if kind == "wrong model":
            right = await ask(rows, "other") == "NOT_FOUND"
        elif kind == "oversized":
            right = await ask(huge) == "RESOURCE_EXHAUSTED"
        else:
            rows += [chance.choice(list(expected)[-2:])] if kind == "bad row" else []
            right = await ask(rows) == [expected[row] for row in rows]
        return kind if right else "WRONG"

    outcomes: Counter[str] = Counter()
    for _ in range(5):
        outcomes.update(kind for kind, _ in await _drive(itertools.repeat(one, requests // 5), 64))
        resident = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
        print(f"{outcomes.total():,} requests: {int(resident) / 1024:.0f} MB, {dict(outcomes)}")

    for name, ask in zip(("gRPC", "REST"), asks, strict=True):
        held = [asyncio.create_task(asks[0](lines[:2000])) for _ in range(256)]
        await asyncio.sleep(3)
        done = await _drive(itertools.repeat(lambda ask=ask: ask(lines[:1]), 1000), 1)
        waits = 1000 * np.percentile([s for result, s in done if result == "UNAVAILABLE"], [50, 99])
        refused = sum(result == "UNAVAILABLE" for result, _ in done)
        print(f"full queue, {name}: {refused} of 1000 refused; median, 99% ms {waits.round(1)}")
        for task in held:
            task.cancel()
        await asyncio.sleep(1)


async def _run(lines: Rows, requests: int, speed: bool) -> None:
    translator = Translator.load()
    expected = {k: r.text.encode() for k, r in zip(lines, translator.translate(lines), strict=True)}
    with serving() as server:
        unlimited = aiohttp.TCPConnector(limit=0)
        async with (
            grpc.aio.insecure_channel(server.grpc) as channel,
            aiohttp.ClientSession(f"http://{server.rest}", connector=unlimited) as session,
        ):
            protocols = {"gRPC": _over_grpc(channel), "REST": _over_rest(session)}
            if speed:
                await _speed(protocols, lines, translator)
            if requests:
                await _abuse(list(protocols.values()), expected, requests, server.pid)


def main(
    text: Annotated[Path, typer.Argument(help="English sentences, one a line.")],
    requests: Annotated[int, typer.Option(help="How many mixed requests to send.")] = 20_000,
    speed: bool = True,
) -> None:
    """Print throughput and latency beside in-process bulk, then the outcome of mixed requests."""
    lines = text.read_bytes().splitlines()
    random.Random(0).shuffle(lines)
    asyncio.run(_run(lines, requests, speed))


if __name__ == "__main__":
    typer.run(main)
