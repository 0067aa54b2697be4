"""Each call at 1, 100 and 100,000 trajectories, cold and warm, and each command.

A cold call is the first in a fresh process, after importing and loading; it includes compiling.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

from common import EXAMPLES, TIME, trained, uniform_cases
from timing import brief, header, race, row

import okantk

COUNTS = (1, 100, 100_000)
MODELS = ("km_multiradius", "km_windowed")
run = partial(subprocess.run, check=True, capture_output=True, text=True)


def prepare(call: str, example: str, count: int) -> Callable[[], object]:
    """Return the call, with its model loaded and its inputs made."""
    model, (drive, rest) = okantk.load_model(trained(example)), uniform_cases(count)
    if call == "Keras predict":
        return partial(model.predict, {"pressure": drive.sample(TIME, 1e5), "initial_radius": rest})
    first = "keller_miksis" if call == "simulate" else model
    return partial(getattr(okantk, call), first, drive, initial_radius=rest, time=TIME)


def time_calls() -> None:
    """Print the table of Python calls."""
    header("Call, cold / warm", *(f"{count:,}" for count in COUNTS))
    calls = [(call, name) for name in MODELS for call in ("predict", "Keras predict")]
    for call, name in [("simulate", MODELS[1]), *calls]:
        cells = [run([sys.executable, __file__, call, name, str(n)]).stdout.strip() for n in COUNTS]
        row(call if call == "simulate" else f"{call}, {name}", *cells)


def time_commands() -> None:
    """Print the table of commands, each in a fresh process."""
    model = str(trained(MODELS[0]))
    with tempfile.TemporaryDirectory() as folder:
        query = ["--amplitude=0.5MPa", "--frequency=1MHz", "--radius=60um", f"--out={folder}/r.csv"]
        commands = [
            ["--help"],
            ["list"],
            ["validate", EXAMPLES / "km_multiradius.yaml"],
            ["simulate", "--equation=keller_miksis", *query],
            ["predict", model, *query],
            *([name, model, "--out", folder] for name in ("evaluate", "explain", "export")),
        ]
        rivals = {c[0]: partial(run, [sys.executable, "-m", "okantk", *c]) for c in commands}
        header(*rivals)
        row(*map(brief, race(rivals, rounds=1, warm=True).values()))


if __name__ == "__main__":
    if sys.argv[1:]:
        count = int(sys.argv[3])
        call, began = prepare(*sys.argv[1:3], count), time.perf_counter()
        call()
        cold = time.perf_counter() - began
        warm = race({"": call}, 1 if count > 1000 else 15, warm=True)[""]
        print(f"{brief(cold)} / {brief(warm)}")
    else:
        time_calls()
        time_commands()
