"""Time commands in fresh processes: python benchmarks/commands.py [MODEL]"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import race

if __name__ == "__main__":
    example = Path(__file__).parent.parent / "examples" / "km_multiradius.yaml"
    with tempfile.TemporaryDirectory() as folder:
        query = ["--amplitude=0.5MPa", "--frequency=1MHz", "--radius=60um", f"--out={folder}/r.csv"]
        commands = [["--help"], ["list"], ["validate", str(example)]]
        commands.append(["simulate", "--equation=keller_miksis", *query])
        commands += [["predict", model, *query] for model in sys.argv[1:2]]
        run = partial(subprocess.run, check=True, capture_output=True)
        rivals = {c[0]: partial(run, [sys.executable, "-m", "okantk", *c]) for c in commands}
        for name, seconds in race(rivals, rounds=3).items():
            print(f"| {name} | {seconds:.2f} s |")
