"""The Muon optimiser (Jordan et al. 2024), with Adam for what is not a hidden matrix."""

from typing import Any

import tensorflow as tf
import tf_keras as keras

_MOMENTUM = 0.9
# Odd quintics, each the closest to 1 over what the one before leaves (Amsel et al. 2025). Together
# they take every singular value from 0.01 to 1 into 1 +- 0.28.
_QUINTICS = ((8.0172, -22.941, 16.6113), (3.6119, -2.6521, 0.5123), (2.661, -1.9451, 0.4357))


def orthogonalize(x: tf.Tensor, size: tf.Tensor | float = 1.0) -> tf.Tensor:
    """Bring a matrix's singular values near `size`, by Newton-Schulz iteration.

    The iteration runs on the Gram matrix of the shorter side, which for an LSTM's wide kernels
    halves the work.
    """
    tall = x.shape[0] > x.shape[1]
    gram = tf.matmul(x, x, transpose_a=tall, transpose_b=not tall)
    # The Gram matrix's norm bounds its largest eigenvalue more tightly than its trace does.
    scale = tf.norm(gram) + 1e-30
    gram /= scale
    total = None
    for a, b, c in _QUINTICS:
        factor = b * gram + (c * gram) @ gram
        factor = tf.linalg.set_diag(factor, tf.linalg.diag_part(factor) + a)
        total = factor if total is None else factor @ total
        gram = factor @ gram @ factor
    total *= size * tf.math.rsqrt(scale)
    return x @ total if tall else total @ x


class Muon(keras.optimizers.Adam):
    """Updates each `kernel` with its orthogonalised momentum, at the size of an Adam update."""

    def __init__(self, name: str = "Muon", **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable) -> None:
        """Update one variable. Adam's first moment doubles as the momentum."""
        if "kernel" not in variable.name:
            super().update_step(gradient, variable)
            return
        momentum = self._momentums[self._index_dict[self._var_key(variable)]]
        ahead = gradient + _MOMENTUM * momentum.assign(_MOMENTUM * momentum + gradient)
        size = 0.2 * max(variable.shape) ** 0.5
        variable.assign_sub(orthogonalize(ahead, self.learning_rate * size))
