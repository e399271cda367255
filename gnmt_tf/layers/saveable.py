"""Keras configs, from the arguments that a layer or model was made with."""

import inspect
from inspect import Parameter
from typing import Any, Self

import tf_keras as keras

_POSITIONAL = "*"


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
        bound = self._arguments
        kinds = {one.kind: name for name, one in bound.signature.parameters.items()}
        if Parameter.VAR_POSITIONAL in kinds:
            config = {_POSITIONAL: list(bound.args[1:]), **bound.kwargs}
        else:
            config = dict(list(bound.arguments.items())[1:])
            config |= config.pop(kinds.get(Parameter.VAR_KEYWORD), {})
        if Parameter.VAR_KEYWORD in kinds:
            config |= {"name": self.name, "trainable": self.trainable}
        return keras.saving.serialize_keras_object(config)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = keras.saving.deserialize_keras_object(config)
        return cls(*config.pop(_POSITIONAL, ()), **config)
