"""Cuts a signature's rows into calls of bounded cost, and spreads the calls over threads."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator

from more_itertools import iter_except

from gnmt_tf.formats.signatures import CALL_BYTES, Columns, joined, row_sizes, take
from gnmt_tf.system.process import in_background

_BRIEF_BYTES = 1024
"""The main thread works on this much itself. On more, it waits, so that Ctrl-C reaches it."""
_PADDING = 1.5
"""Padded, a call of pairs may be this many times the size of one of text."""


def dispatch(
    call: Callable[[Columns], Columns],
    inputs: Columns,
    *,
    threads: int = 1,
    shares: int = 1,
    most_bytes: int = CALL_BYTES,
) -> Columns:
    """`call`'s outputs for all the rows, in their order. The other arguments are `plan`'s."""
    waiting = plan(inputs, shares, most_bytes)
    done: list[tuple[list[int], Columns]] = []

    def work() -> None:
        for rows in iter_except(waiting.pop, IndexError):
            done.append((rows, call(take(inputs, rows))))

    in_main = threading.current_thread() is threading.main_thread()
    joining = not in_main or sum(row_sizes(inputs)) <= _BRIEF_BYTES
    try:
        helpers = [in_background(work) for _ in range(min(threads, len(waiting)) - joining)]
        if joining:
            work()
        for helper in helpers:
            helper.result()
    finally:
        waiting.clear()
    order = [row for rows, _ in done for row in rows]
    outputs = joined(outputs for _, outputs in done)
    return take(outputs, sorted(range(len(order)), key=order.__getitem__))


def plan(inputs: Columns, shares: int = 1, most_bytes: int = CALL_BYTES) -> list[list[int]]:
    """The numbers of the rows for each call, of like sizes within it, the longest last.

    The calls hold about equally much, and there is a multiple of `shares` of them, unless pairs
    need more to keep their padding small.
    """
    sizes = row_sizes(inputs)
    total = sum(sizes)
    count = -(-total // (most_bytes * shares)) * shares
    calls, before = defaultdict(list), 0
    for row in sorted(range(len(sizes)), key=sizes.__getitem__):
        calls[(before + sizes[row] // 2) * count // total].append(row)
        before += sizes[row]
    if "target" not in inputs:  # the graph sorts and batches the sentences of a text itself
        return list(calls.values())
    room = _PADDING * most_bytes
    return [part for rows in calls.values() for part in _padded_within(room, inputs, rows)]


def _padded_within(room: float, pairs: Columns, rows: list[int]) -> Iterator[list[int]]:
    """Runs of `rows` that fit in `room` with each side padded to its longest, or else one row."""
    first = source = target = 0
    for index, row in enumerate(rows):
        own = len(pairs["source"][row]) + 1, len(pairs["target"][row]) + 1
        source, target = max(source, own[0]), max(target, own[1])
        if index > first and (index + 1 - first) * (source + target) > room:
            yield rows[first:index]
            first, (source, target) = index, own
    yield rows[first:]
