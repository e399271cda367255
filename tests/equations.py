"""The paper's equations in NumPy, one vector at a time, sharing no code with the package."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x - x.max()) / np.exp(x - x.max()).sum()


def lstm_step(cell, x, c, m, delta, squash=lambda c: c):
    """Eq. 10 and 11; with a tanh to `squash` and no clipping, the ordinary LSTM."""
    w, b, u = (v.numpy() for v in (cell.project.kernel, cell.project.bias, cell.recur.kernel))
    i, f, o, g = np.split(x @ w + m @ u + b, 4)
    c = np.clip(c * sigmoid(f) + np.tanh(g) * sigmoid(i), -delta, delta)
    return c, squash(c) * sigmoid(o)


def lstm(cell, xs, delta):
    c = m = np.zeros(cell.units)
    outputs = []
    for x in xs:
        c, m = lstm_step(cell, x, c, m, delta)
        outputs.append(m)
    return np.array(outputs)


def ordinary_lstm(cell, xs, state=None):
    """The outputs, and the final state."""
    state, outputs = state or [np.zeros(cell.units)] * 2, []
    for x in xs:
        state = lstm_step(cell, x, *state, np.inf, np.tanh)
        outputs.append(state[1])
    return np.array(outputs), state


def dense(layer, x):
    return x @ layer.kernel.numpy() + (layer.bias.numpy() if layer.use_bias else 0)


def gru(cell, xs, h=None):
    """Cho et al., eq. 5 to 8."""
    h, outputs = np.zeros(cell.units) if h is None else h, []
    for x in xs:
        wr, wz, w = np.split(dense(cell.project, x), 3)
        ur, uz = np.split(dense(cell.recur, h), 2)
        r, z = sigmoid(wr + ur), sigmoid(wz + uz)
        h = z * h + (1 - z) * np.tanh(w + dense(cell.propose, r * h))
        outputs.append(h)
    return np.array(outputs)


def sutskever_logits(model, source, previous):
    x = model.source_embedding.table.numpy()[[*source[-2::-1], source[-1]]]
    y = model.target_embedding.table.numpy()[previous]
    for reader, writer in zip(model.encoder, model.decoder, strict=True):
        x, state = ordinary_lstm(reader.layer.cell, x)
        y, _ = ordinary_lstm(writer.layer.cell, y, state)
    return y @ model.softmax.embedding.table.numpy().T + model.softmax.bias.numpy()


def cho_logits(model, source, previous):
    x = model.source_embedding.table.numpy()[source]
    y = model.target_embedding.table.numpy()[previous]
    c = np.tanh(dense(model.condense, gru(model.encoder[0].layer.cell, x)[-1]))
    inputs = np.hstack([y, np.tile(c, (len(y), 1))])
    h = gru(model.decoder[0].layer.cell, inputs, np.tanh(dense(model.start, c)))
    both = [
        dense(half, np.hstack([h, inputs])) for half in (model.maxout.first, model.maxout.second)
    ]
    s = dense(model.narrow, np.maximum(*both))
    return s @ model.softmax.embedding.table.numpy().T + model.softmax.bias.numpy()


def additive_attention(layer, query, source):
    """Eq. 4."""
    key, bias = layer.key.kernel.numpy(), layer.key.bias.numpy()
    hidden = [np.tanh(query @ layer.query.kernel.numpy() + x @ key + bias) for x in source]
    weights = softmax(np.array([h @ layer.score.kernel.numpy()[:, 0] for h in hidden]))
    return weights @ source, weights


def dot_attention(layer, query, source):
    queries = np.split(query @ layer.query.kernel.numpy() + layer.query.bias.numpy(), layer.heads)
    keys = np.split(source @ layer.key.kernel.numpy(), layer.heads, axis=1)
    weights = [softmax(k @ q / np.sqrt(len(q))) for q, k in zip(queries, keys, strict=True)]
    values = np.split(source, layer.heads, axis=1)
    context = np.concatenate([w @ v for w, v in zip(weights, values, strict=True)])
    return context, np.mean(weights, axis=0)


def paper_logits(model, source, previous, delta=1.0, gamma=25.0):
    """The whole network of figure 1, for one pair."""

    def stack(layers, x, contexts=None):
        for level, layer in enumerate(layers, start=2):
            m = lstm(layer.layer.cell, x if contexts is None else np.hstack([x, contexts]), delta)
            x = np.clip(m + x, -delta, delta) if level >= 3 else m
        return x

    x, both = model.source_embedding.table.numpy()[source], model.encoder[0].layer
    x = np.hstack(
        [lstm(both.forward.cell, x, delta), lstm(both.backward.cell, x[::-1], delta)[::-1]]
    )
    top = stack(model.encoder[1:], x)
    y = model.target_embedding.table.numpy()[previous]
    bottom = lstm(model.decoder[0].layer.cell, y, delta)
    queries = [np.zeros(bottom.shape[1]), *bottom[:-1]]
    contexts = np.array([additive_attention(model.attention, q, top)[0] for q in queries])
    y = stack(model.decoder[1:], bottom, contexts)
    logits = y @ model.softmax.embedding.table.numpy().T + model.softmax.bias.numpy()
    return np.clip(logits, -gamma, gamma)
