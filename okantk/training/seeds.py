"""Seeds for new weights that no other thread can disturb."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

from okantk.backend import keras

_DRAWS = random.Random()


def reseed(seed: int) -> None:
    """Fix the weights that are drawn next."""
    keras.utils.set_random_seed(seed)
    _DRAWS.seed(seed)


@contextmanager
def undisturbed() -> Iterator[None]:
    """Within this context, Keras seeds its initialisers from a generator of ours.

    It would use Python's global one, which a Dask worker also draws from twice a second.
    """
    from keras.src.random import seed_generator

    before, seed_generator.python_random = seed_generator.python_random, _DRAWS
    try:
        yield
    finally:
        seed_generator.python_random = before
