"""Loads `gnmt-tf serve` from this process, on loopback: its speed, fairness and soundness.

Each client waits for an answer before it asks again. Clients and server share the cores.
"""

import asyncio
import contextlib
import enum
import itertools
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import aiohttp
import grpc
import numpy as np
import typer
from more_itertools import chunked
from processes import COMMAND, Server, serving

from gnmt_tf import Translator
from gnmt_tf.formats.limits import MAX_REQUEST_BYTES, MAX_ROW_BYTES
from gnmt_tf.formats.messages import message
from gnmt_tf.formats.signatures import DEFAULT
from gnmt_tf.formats.tensors import predict_request

Rows = list[bytes]


class Answer(NamedTuple):
    """The version that answered, and its translations."""

    version: int
    rows: Rows


Ask = Callable[..., Awaitable[Answer | str]]
"""Rows, and perhaps a model's name, to an answer or the name of an error."""


class Part(enum.StrEnum):
    """What can be measured."""

    SPEED = "speed"
    FAIRNESS = "fairness"
    SWAP = "swap"


_TURNS = 3
_HTTP = {404: "NOT_FOUND", 413: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}


def _over_grpc(channel: grpc.aio.Channel) -> Ask:
    predict = channel.unary_unary("/tensorflow.serving.PredictionService/Predict")
    parse = message("PredictResponse").FromString

    async def ask(rows: Rows, name: str = "en-fr") -> Answer | str:
        request = predict_request(DEFAULT, {"text": rows}, name=name).SerializeToString()
        try:
            said = parse(await predict(request))
        except grpc.RpcError as error:
            return error.code().name
        return Answer(said.model_spec.version.value, list(said.outputs["translation"].string_val))

    return ask


def _over_rest(session: aiohttp.ClientSession) -> Ask:
    async def ask(rows: Rows, name: str = "en-fr") -> Answer | str:
        body = json.dumps({"inputs": [row.decode(errors="surrogateescape") for row in rows]})
        async with session.post(f"/v1/models/{name}:predict", data=body) as response:
            if response.status != 200:
                return _HTTP[response.status]
            texts = (await response.json())["outputs"]["translation"]
            return Answer(int(response.headers["Model-Version"]), list(map(str.encode, texts)))

    return ask


@contextlib.asynccontextmanager
async def _connected(*options: object) -> AsyncIterator[tuple[Server, dict[str, Ask]]]:
    with serving(*options) as server:
        unlimited = aiohttp.TCPConnector(limit=0)
        async with (
            grpc.aio.insecure_channel(server.grpc) as channel,
            aiohttp.ClientSession(f"http://{server.rest}", connector=unlimited) as session,
        ):
            yield server, {"gRPC": _over_grpc(channel), "REST": _over_rest(session)}


async def _drive(calls: Iterator[Callable[[], Awaitable[Any]]], clients: int) -> list[Any]:
    """Each call's result and its seconds."""
    done = []

    async def client() -> None:
        for call in calls:
            began = time.perf_counter()
            done.append((await call(), time.perf_counter() - began))

    await asyncio.gather(*(client() for _ in range(clients)))
    return done


def _processes(server: Server) -> list[Path]:
    """In /proc: the server and its workers."""
    own = Path("/proc", str(server.pid))
    children = " ".join(file.read_text() for file in own.glob("task/*/children"))
    return [own, *(own.with_name(pid) for pid in children.split())]


def _cpu_seconds(server: Server) -> float:
    """Of the server and its workers, living or not."""
    stats = ((path / "stat").read_text().split()[13:17] for path in _processes(server))
    return sum(int(ticks) for stat in stats for ticks in stat) / os.sysconf("SC_CLK_TCK")


def _megabytes(server: Server) -> float:
    statuses = "".join((path / "status").read_text() for path in _processes(server))
    return sum(map(int, re.findall(r"VmRSS:\s*(\d+)", statuses))) / 1024


async def _speed(lines: Rows) -> None:
    columns = ["Protocol", "Lines a request", "Clients", "Lines a second", "Of bulk"]
    print("|", " | ".join([*columns, "Median ms", "99% ms"]), "|")
    print("|---" * 7 + "|")
    translator = Translator.load()
    translator.translate(lines)
    async with _connected() as (_, protocols):
        await protocols["gRPC"](lines[:2000])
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


async def _fairness(lines: Rows) -> None:
    long_rows = [b" ".join(lines * 10)[:100_000].rpartition(b" ")[0]] * 2 * os.process_cpu_count()

    async def milliseconds(ask: Ask) -> np.ndarray:
        waits = []
        for line in lines[:500]:
            await asyncio.sleep(0.005)
            began = time.perf_counter()
            assert isinstance(await ask([line]), Answer)
            waits.append(time.perf_counter() - began)
        return 1000 * np.percentile(waits, [50, 99])

    async def keep_busy(ask: Ask) -> None:
        while True:
            await ask(long_rows)

    async with _connected() as (server, protocols):
        for name, ask in protocols.items():
            idle = await milliseconds(ask)
            bulk = asyncio.create_task(keep_busy(ask))
            await asyncio.sleep(2)
            busy = await milliseconds(ask)
            print(
                f"{name}, one line; median, 99% ms: idle {idle.round(1)}, beside 100 KB rows "
                f"{busy.round(1)}; that 99% is {busy[1] / idle[0]:.1f} times the idle median"
            )
            bulk.cancel()
            began, used = time.perf_counter(), 0.0
            while (now := _cpu_seconds(server)) > used + 0.015:
                used, last = now, time.perf_counter()
                await asyncio.sleep(0.1)
            print(f"{name}: abandoned work stopped after {last - began:.1f} s")


def _two_models(folder: Path, lines: Rows) -> dict[tuple[str, int], dict[bytes, bytes]]:
    """What each version says. Version 2 of `a` is left in `next`; it differs by its beam."""
    for name in "ab":
        shutil.copytree(Translator.load().folder.path, folder / "models" / name / "1")
    export = ["export", "included", "-o", folder / "next", "--set", "beam=1"]
    subprocess.run([*COMMAND, *export], check=True, capture_output=True)
    old, new = (
        {k: r.text.encode() for k, r in zip(lines, model.translate(lines), strict=True)}
        for model in (Translator.load(), Translator.load(folder / "next"))
    )
    print(f"the versions differ on {sum(old[x] != new[x] for x in old) / len(old):.0%} of lines")
    return {("a", 1): old, ("b", 1): old, ("a", 2): new}


async def _swap(lines: Rows, requests: int, folder: Path) -> None:
    chance, expected = random.Random(0), _two_models(folder, lines)
    bad_rows, huge = [b"caf\xe9", b"a" * (MAX_ROW_BYTES + 1)], [b"a" * (MAX_REQUEST_BYTES + 1)]
    shares = {"short": 88, "bulk": 1, "bad row": 5, "wrong model": 5, "oversized": 1}

    async def one() -> str:
        ask, name = chance.choice(list(protocols.values())), chance.choice("ab")
        [kind] = chance.choices(list(shares), list(shares.values()))
        rows = chance.sample(lines, 100 if kind == "bulk" else chance.randint(1, 4))
        if kind == "wrong model":
            return kind if await ask(rows, "other") == "NOT_FOUND" else "WRONG"
        if kind == "oversized":
            return kind if await ask(huge, name) == "RESOURCE_EXHAUSTED" else "WRONG"
        rows += [chance.choice(bad_rows)] if kind == "bad row" else []
        if isinstance(answer := await ask(rows, name), str):
            return f"LOST: {answer}"
        right = answer.rows == [expected[name, answer.version].get(row, b"") for row in rows]
        return f"{name}/{answer.version}" if right else "WRONG"

    async def release() -> str:
        (folder / "next" / "1").rename(folder / "models" / "a" / "2")
        return await one()

    calls, outcomes = [one] * requests, Counter[str]()
    calls[requests // 2] = release
    async with _connected("-m", folder / "models") as (server, protocols):
        for turn in chunked(calls, -(-requests // 5)):
            outcomes.update(kind for kind, _ in await _drive(iter(turn), 64))
            print(f"{outcomes.total():,} requests: {_megabytes(server):.0f} MB, {dict(outcomes)}")


def main(
    text: Annotated[Path, typer.Argument(help="English sentences, one a line.")],
    part: Annotated[list[Part] | None, typer.Option(help="The default is all.")] = None,
    requests: Annotated[int, typer.Option(help="How many to send round the swap.")] = 20_000,
) -> None:
    """Print speed beside bulk, latency beside long rows, and what a version swap does."""
    lines, parts = text.read_bytes().splitlines(), part or list(Part)
    random.Random(0).shuffle(lines)
    if Part.SPEED in parts:
        asyncio.run(_speed(lines))
    if Part.FAIRNESS in parts:
        asyncio.run(_fairness(lines))
    if Part.SWAP in parts:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(_swap(lines, requests, Path(folder)))


if __name__ == "__main__":
    typer.run(main)
