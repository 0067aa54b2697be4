"""`keras.ops`, imported on first use, so that declaring a component does not load TensorFlow."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    from okantk.backend import keras

    return getattr(keras.ops, name)
