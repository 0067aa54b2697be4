"""Timing that is fair between rivals on a noisy machine."""

import statistics
import time
from collections.abc import Callable, Mapping


def race(
    rivals: Mapping[str, Callable[[], object]],
    rounds: int = 7,
    warm: bool = False,
    settle: bool = False,
) -> dict[str, float]:
    """Return each rival's median seconds. They take turns, after one call each unless `warm`.

    With `settle`, each turn begins with an untimed call, as a rival that has just freed gigabytes
    slows whatever runs next.
    """
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds + (not warm)):
        for name, rival in rivals.items():
            if settle:
                rival()
            began = time.perf_counter()
            rival()
            seconds[name].append(time.perf_counter() - began)
    return {name: statistics.median(times[-rounds:]) for name, times in seconds.items()}


def row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*cells: str) -> None:
    """Begin a Markdown table."""
    print()
    row(*cells)
    row(*["---"] * len(cells))


def brief(seconds: float) -> str:
    """Format a time to two or three digits."""
    return f"{1e3 * seconds:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"
