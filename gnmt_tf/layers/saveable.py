"""Keras configs, from the arguments that a layer or model was made with."""

import inspect
from typing import Any, Self

import tf_keras as keras


class Saveable:
    """Goes before a Keras base class. Subclasses are registered, so `load_model` finds them."""

    _arguments: inspect.BoundArguments
    """Keras does not look inside this, so the layers in it keep the paths that name weights."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        keras.saving.register_keras_serializable(cls.__module__.partition(".")[0])(cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        made = super().__new__(cls)
        arguments = inspect.signature(cls.__init__).bind_partial(None, *args, **kwargs)
        object.__setattr__(made, "_arguments", arguments)
        return made

    def get_config(self: Any) -> dict[str, Any]:
        _, *given = self._arguments.arguments.items()
        config = dict(given)
        config |= config.pop("kwargs", {})
        config |= {"name": self.name, "trainable": self.trainable}
        return keras.saving.serialize_keras_object(config)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))
