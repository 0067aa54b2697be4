"""Feed compiled functions fixed shapes, so that a new batch size compiles nothing new."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from okantk import backend

T = TypeVar("T")
_MOST_VALUES = 2**21  # In a batch, so that long rows are not padded beyond what memory holds.


def padded_width(rows: int, many: int = 128) -> int:
    """Return one of at most three batch sizes, up to `many`; a GPU gets larger ones."""
    scale = 1 if backend.ON_CPU else 16
    fitting = (size for size, most in ((8, 32), (128, 256)) if rows <= most * scale)
    return min(next(fitting, many), many) * scale


def in_batches(
    function: Callable[..., Any], arrays: Sequence[np.ndarray], many: int = 128
) -> np.ndarray:
    """Apply a compiled function of rows to float32 arrays of any number of rows."""
    rows = len(arrays[0])
    many = max(1, min(many, _MOST_VALUES // arrays[0][0].size))
    width, results = padded_width(rows, many), []
    for start in range(0, rows, width):
        whole = start + width <= rows
        batch = (
            np.s_[start : start + width]
            if whole
            else np.minimum(start + np.arange(width), rows - 1)
        )
        result = function(*(np.asarray(array[batch], "float32") for array in arrays))
        results.append(np.asarray(result)[: rows - start])
    return results[0] if len(results) == 1 else np.concatenate(results)


def for_each(
    function: Callable[[T], None],
    items: Sequence[T],
    progress: Callable[[float], None] = lambda done: None,
) -> None:
    """Call `function` on each item, on every core. XLA runs small kernels on one core only."""
    for item in items[-1:]:  # Alone, so that the threads do not each compile.
        function(item)
    pool = ThreadPoolExecutor(backend.CORES if backend.ON_CPU else 1)
    try:
        for done, _ in enumerate(pool.map(function, items[:-1]), 2):
            progress(done / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
