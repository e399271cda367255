"""The `small` preset's network in PyTorch, on `nn.LSTM`, with an ordinary training step."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gnmt_tf.config import Settings

_PAD, _BOS = 0, 1


def _normalize(x: Tensor) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], eps=1e-6)


class Network(nn.Module):
    """It has the same matrices. It neither clips nor hides padding from the backward LSTM."""

    def __init__(self, settings: Settings, pieces: int) -> None:
        super().__init__()
        self.shape = shape = settings.model
        units, hidden = shape.units, shape.readout_units
        self.embedding, self.bias = nn.Embedding(pieces, units), nn.Parameter(torch.zeros(pieces))
        nn.init.normal_(self.embedding.weight, std=units**-0.5)
        self.encoder = nn.ModuleList(
            [nn.LSTM(units, shape.bidirectional_units, bidirectional=True)]
            + [nn.LSTM(units, units) for _ in range(shape.encoder_layers - 1)]
        )
        self.decoder = nn.ModuleList(
            [nn.LSTM(units, units)]
            + [nn.LSTM(2 * units, units) for _ in range(shape.decoder_layers - 1)]
        )
        self.key, self.query = nn.Linear(units, units, bias=False), nn.Linear(units, units)
        self.bridge, self.join = nn.Linear(units, 2 * units), nn.Linear(2 * units, units)
        self.gate_and_up, self.down = nn.Linear(units, 2 * hidden), nn.Linear(hidden, units)
        self.drop = nn.Dropout(shape.dropout)

    def forward(self, source: Tensor, previous: Tensor) -> Tensor:
        """Ids, [time, batch], to the softmax layer's input."""
        real, x = source != _PAD, self._embed(source)
        for layer in self.encoder:
            x = x + self.drop(layer(_normalize(x))[0])
        memory = _normalize(x)
        start = self.bridge(_normalize((memory * real[..., None]).sum(0, keepdim=True))).tanh()
        x = self._embed(previous)
        x = x + self.drop(self.decoder[0](_normalize(x), start.chunk(2, -1))[0])
        heads = [
            part.unflatten(-1, (self.shape.attention_heads, -1)).permute(1, 2, 0, 3)
            for part in (self.query(_normalize(x)), self.key(memory), memory)
        ]
        context = functional.scaled_dot_product_attention(*heads, real.T[:, None, None])
        context = context.permute(2, 0, 1, 3).flatten(2)
        for layer in self.decoder[1:]:
            x = x + self.drop(layer(torch.cat([_normalize(x), context], -1))[0])
        x = self.join(torch.cat([_normalize(x), context], -1))
        gate, up = self.gate_and_up(_normalize(x)).chunk(2, -1)
        return _normalize(x + self.drop(self.down(gate.relu() * up)))

    def _embed(self, ids: Tensor) -> Tensor:
        return self.drop(self.embedding(ids) * self.shape.embedding_scale)


def training_step(
    settings: Settings, pieces: int
) -> Callable[[tuple[np.ndarray, np.ndarray]], float]:
    """Fused Adam on a label-smoothed loss, with our sampled softmax and `precision`."""
    network, recipe = Network(settings, pieces), settings.training
    optimizer = torch.optim.Adam(network.parameters(), 1e-3, fused=True)

    def step(batch: tuple[np.ndarray, np.ndarray]) -> float:
        source, target = (torch.from_numpy(ids).long().T for ids in batch)
        previous = functional.pad(target[:-1], (0, 0, 1, 0), value=_BOS)
        others, labels = torch.randperm(pieces)[: recipe.softmax_samples], target.flatten()
        ids, places = torch.cat([torch.tensor([_PAD]), others, labels]).unique(True, True)
        with torch.autocast("cpu", enabled=recipe.precision == "bfloat16"):
            features = network(source, previous).flatten(0, 1)
            logits = functional.linear(features, network.embedding.weight[ids], network.bias[ids])
        loss = functional.cross_entropy(
            logits.float(),
            places[-len(labels) :],
            ignore_index=_PAD,
            label_smoothing=recipe.label_smoothing,
        )
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), recipe.gradient_norm)
        optimizer.step()
        return loss.item()

    return step
