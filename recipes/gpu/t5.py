"""Beam search with T5 on one large GPU, thousands of sentences at a time, in PyTorch and Triton.

Attention's caches never move. Each entry has a bit for every hypothesis that may read it.
"""

import math
from pathlib import Path

import torch
import triton
import triton.language as tl
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

PAD, EOS = 0, 1
_HEAD, _BUCKETS, _MAX_DISTANCE = 64, 32, 128
_STRAGGLERS = 0.002
"""A batch ends when this share of it is left. Most of those are loops."""


@triton.jit(do_not_specialize=["entries", "room"])
def _attend(  # noqa: ANN202
    queries, cache, readers, bias, sentences, out, query_stride, entries, room,  # noqa: ANN001
    beam: tl.constexpr, heads: tl.constexpr,
):  # fmt: skip
    row, head = (tl.program_id(0) // heads).to(tl.int64), tl.program_id(0) % heads
    slots, units = tl.arange(0, 16), head * 64 + tl.arange(0, 64)[None, :]
    rows, real = (row * beam + slots)[:, None], (slots < beam)[:, None]
    query = tl.load(queries + rows * query_stride + units, real, 0.0)
    cache += tl.load(sentences + row) * room * heads * 128
    peak, total = tl.full([16], -1e30, tl.float32), tl.zeros([16], tl.float32)
    context = tl.zeros([16, 64], tl.float32)
    for first in range(0, entries, 32):
        places = first + tl.arange(0, 32)
        bits = tl.load(readers + row * room + places, places < entries, 0)
        at, wanted = cache + places[:, None] * heads * 128 + units, (bits > 0)[:, None]
        keys, values = tl.load(at, wanted, 0.0), tl.load(at + heads * 64, wanted, 0.0)
        scores = tl.dot(query, tl.trans(keys))
        scores += tl.load(bias + head * room + places, places < entries, 0.0)[None, :]
        scores = tl.where((bits[None, :] >> slots[:, None]) & 1 > 0, scores, -1e31)
        higher = tl.maximum(peak, tl.max(scores, 1))
        shares, fading = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        context = context * fading[:, None] + tl.dot(shares.to(values.dtype), values)
        peak, total = higher, total * fading + tl.sum(shares, 1)
    tl.store(out + rows * heads * 64 + units, context / tl.maximum(total, 1e-30)[:, None], real)


@triton.jit
def _add_and_normalize(stream, change, out, width: tl.constexpr):  # noqa: ANN001, ANN202
    units = tl.arange(0, 1024)
    at, real = tl.program_id(0).to(tl.int64) * width + units, units < width
    x = tl.load(stream + at, real, 0.0) + tl.load(change + at, real, 0.0)
    tl.store(stream + at, x, real)
    tl.store(out + at, x * tl.rsqrt(tl.sum(x * x) / width + 1e-6), real)


@triton.jit
def _likeliest(logits, log_probs, ids, size: tl.constexpr, beam: tl.constexpr):  # noqa: ANN001, ANN202
    row, pieces = tl.program_id(0).to(tl.int64), tl.arange(0, 32768)
    x = tl.load(logits + row * size + pieces, pieces < size, -1e30)
    peak = tl.max(x)
    log_total = peak + tl.log(tl.sum(tl.exp(x - peak)))
    for rank in tl.static_range(beam):
        best, piece = tl.max(x, 0, return_indices=True)
        tl.store(log_probs + row * beam + rank, best - log_total)
        tl.store(ids + row * beam + rank, piece)
        x = tl.where(pieces == piece, -1e30, x)


class T5:
    """t5-small, t5-base or t5-large. The norms' gains are folded into the matrices after them."""

    def __init__(self, folder: Path, device: str, dtype: torch.dtype = torch.bfloat16) -> None:
        stored = load_file(folder / "model.safetensors", device)
        self._table, self._dtype = stored["shared.weight"], dtype
        self._width = self._table.shape[1]
        self._heads = self._width // _HEAD

        def matrix(block: str, names: str, gain: Tensor | float = 1.0) -> Tensor:
            parts = [stored[f"{block}.{name}.weight"] for name in names.split()]
            return (torch.cat(parts) * gain).to(dtype).T

        def block(name: str, kind: str, first: str, last: str) -> list[Tensor]:
            gain = stored[f"{name}.layer_norm.weight"]
            return [matrix(f"{name}.{kind}", first, gain), matrix(f"{name}.{kind}", last)]

        self._encoder, self._decoder, self._memory = [], [], []
        encoded = stored["encoder.final_layer_norm.weight"]
        for layer in range(sum(key.endswith("EncDecAttention.q.weight") for key in stored)):
            below, above = (f"{side}coder.block.{layer}.layer" for side in ("en", "de"))
            self._encoder.append(
                block(f"{below}.0", "SelfAttention", "q k v", "o")
                + block(f"{below}.1", "DenseReluDense", "wi", "wo")
            )
            self._decoder.append(
                block(f"{above}.0", "SelfAttention", "q k v", "o")
                + block(f"{above}.1", "EncDecAttention", "q", "o")
                + block(f"{above}.2", "DenseReluDense", "wi", "wo")
            )
            self._memory.append(matrix(f"{above}.1.EncDecAttention", "k v", encoded))
        gain = stored["decoder.final_layer_norm.weight"] * self._width**-0.5
        self._softmax = (self._table * gain).to(dtype).T
        name = "{}coder.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        self._biases = [stored[name.format(side)] for side in ("en", "de")]

    def _normalized(self, stream: Tensor, change: Tensor) -> Tensor:
        """Add `change` to `stream`, which stays float32, and give the next block's input."""
        out = torch.empty_like(stream, dtype=self._dtype)
        _add_and_normalize[len(stream),](stream, change, out, self._width)
        return out

    def _encode(self, source: Tensor) -> list[Tensor]:
        """Each decoder layer's keys and values, [sentences, positions, 2 * width]."""
        (count, length), stream = source.shape, self._table[source.flatten()]
        places = torch.arange(length, device=source.device)
        ahead = places - places[:, None]
        buckets = _bucket(ahead.abs(), _BUCKETS // 2) + (ahead > 0) * (_BUCKETS // 2)
        bias = self._biases[0][buckets].permute(2, 0, 1).to(self._dtype)
        bias = torch.where((source == PAD)[:, None, None], -1e9, bias).contiguous()
        change = torch.zeros_like(stream, dtype=self._dtype)
        for qkv, out, up, down in self._encoder:
            x = (self._normalized(stream, change) @ qkv).view(count, length, 3, self._heads, _HEAD)
            x = functional.scaled_dot_product_attention(*x.permute(2, 0, 3, 1, 4), bias, scale=1.0)
            change = x.transpose(1, 2).reshape(stream.shape) @ out
            change = (self._normalized(stream, change) @ up).relu_() @ down
        x = self._normalized(stream, change)
        return [(x @ matrix).view(count, length, -1) for matrix in self._memory]

    def _attention(
        self, x: Tensor, cache: Tensor, live: Tensor, readers: Tensor, bias: Tensor, entries: int
    ) -> Tensor:
        out, sizes = x.new_empty(len(x), self._width), (x.stride(0), entries, cache.shape[1])
        _attend[len(live) * self._heads,](
            x, cache, readers, bias, live, out, *sizes, len(x) // len(live), self._heads,
            num_warps=1, num_stages=1,
        )  # fmt: skip
        return out

    @torch.inference_mode()
    def translate(self, source: Tensor, beam: int, limit: int) -> Tensor:
        """Ids [sentences, limit]. A row without `EOS` did not end."""
        count, device = len(source), source.device
        memories, slots = self._encode(source), torch.arange(beam, device=device)
        caches = [memories[0].new_empty(count, limit * beam, 2 * self._width) for _ in memories]
        live, result = torch.arange(count, device=device), source.new_zeros(count, limit)
        unpadded, bits = (source != PAD).int() * (2**beam - 1), (1 << slots).int()
        readers = unpadded.new_zeros(count, limit * beam)
        written, pieces = source.new_zeros(count, beam, limit), source.new_zeros(count, beam)
        scores = torch.where(slots > 0, -1e9, 0.0).repeat(count, 1)
        lengths, ended = torch.zeros_like(scores), torch.zeros_like(scores, dtype=torch.bool)
        steps = torch.arange(limit * beam, device=device) // beam
        unbiased = scores.new_zeros(self._heads, source.shape[1])
        for step in range(limit):
            new = slice(step * beam, (step + 1) * beam)
            readers[:, new] = bits
            bias = self._biases[1][_bucket((step - steps).clamp(0), _BUCKETS)].T.contiguous()
            stream = self._table[pieces.flatten()]
            change = torch.zeros_like(stream, dtype=self._dtype)
            for weights, cache, memory in zip(self._decoder, caches, memories, strict=True):
                qkv, out, query, joined, up, down = weights
                x = self._normalized(stream, change) @ qkv
                words = x.view(len(live), beam, -1)[..., self._width :].view(torch.int64)
                cache.view(torch.int64)[live, new] = words  # wide elements copy faster
                change = self._attention(x, cache, live, readers, bias, new.stop) @ out
                x = self._normalized(stream, change) @ query
                x = self._attention(x, memory, live, unpadded, unbiased, source.shape[1])
                change = (self._normalized(stream, x @ joined) @ up).relu_() @ down
            log_probs, ids = self._candidates(self._normalized(stream, change), beam)

            # A hypothesis that has ended keeps its place while its mean log-probability earns it.
            log_probs = torch.where(ended[..., None], torch.where(slots > 0, -1e9, 0.0), log_probs)
            totals, lengths = scores[..., None] + log_probs, lengths + ~ended
            best = (totals / lengths[..., None]).flatten(1).topk(beam).indices
            parents, scores = best // beam, totals.flatten(1).gather(1, best)
            lengths, ended = lengths.gather(1, parents), ended.gather(1, parents)
            pieces = torch.where(ended, PAD, ids.flatten(1).gather(1, best))
            written = written.gather(1, parents[..., None].expand_as(written))
            written[..., step], ended = pieces, ended | (pieces == EOS)
            shifts = parents.int()
            readers = sum((readers >> shifts[:, k, None] & 1) << k for k in range(beam))
            result[live] = written[:, 0]
            going = (~ended[:, 0]).nonzero()[:, 0]
            if len(going) <= _STRAGGLERS * count:
                break
            live, unpadded, readers, written, pieces, scores, lengths, ended = (
                x[going] for x in (live, unpadded, readers, written, pieces, scores, lengths, ended)
            )
        return result

    def _candidates(self, x: Tensor, beam: int) -> tuple[Tensor, Tensor]:
        """Each hypothesis's likeliest pieces, [sentences, beam, beam]: log-probabilities, ids."""
        wide = {"out_dtype": torch.float32} if x.dtype != torch.float32 else {}
        logits = torch.mm(x, self._softmax, **wide)
        log_probs = logits.new_empty(len(x) // beam, beam, beam)
        ids = torch.empty_like(log_probs, dtype=torch.int64)
        _likeliest[len(x),](logits, log_probs, ids, logits.shape[1], beam, num_warps=16)
        return log_probs, ids


def _bucket(distances: Tensor, buckets: int) -> Tensor:
    """Half of the buckets hold one distance each, and the others ever more."""
    exact = buckets // 2
    share = torch.log(distances.clamp(1) / exact) / math.log(_MAX_DISTANCE / exact)
    far = (exact + (share * exact).long()).clamp(max=buckets - 1)
    return torch.where(distances < exact, distances, far)
