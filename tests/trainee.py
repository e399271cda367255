"""`gnmt-tf`, but it saves at every step and exports nothing: trainee.py SIGNAL SAVE ARGUMENT...

Unless SAVE is 0, it sends itself SIGNAL halfway through writing that checkpoint.
"""

import os
import signal
import sys
import types

import numpy as np

from gnmt_tf.cli.main import main
from gnmt_tf.system import native
from gnmt_tf.workflows import train

COMMAND = [sys.executable, __file__]


def signalling(name, left):
    savez = np.savez

    def save(path, **arrays):
        nonlocal left
        left -= path.name == "checkpoint.npz"
        if left == 0 and path.name == "checkpoint.npz":
            path.write_bytes(b"half")
            os.kill(os.getpid(), getattr(signal, name))
        savez(path, **arrays)

    return save


if __name__ == "__main__":
    np.savez = signalling(sys.argv.pop(1), int(sys.argv.pop(1)))
    native.start_tensorflow()
    from gnmt_tf.training import trainer

    trainer.CHECKPOINT_SECONDS, trainer.MAX_SAVING_SHARE = 0, float("inf")
    train._exported = lambda run: types.SimpleNamespace(path=run.best)
    main()
