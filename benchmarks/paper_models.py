"""Build each paper-sized model and take a few steps: python benchmarks/paper_models.py

The networks and batches keep their sizes. Only the design and the number of steps are cut.
"""

import tempfile
from pathlib import Path

import okantk
from okantk.config.experiment import load_experiment

STEPS = {"fit": 2, "branch": 2, "trunk": 2}

if __name__ == "__main__":
    print("| Example | Weights | Steps taken |\n| --- | --- | --- |")
    for path in sorted((Path(__file__).parent.parent / "examples" / "paper").glob("*.yaml")):
        stages = dict(load_experiment(path).training)
        settings = {f"training.{key}.steps": count for key, count in STEPS.items() if key in stages}
        settings |= {"data.design.frequencies": 30, "test.cases": 8, "test.drives": []}
        with tempfile.TemporaryDirectory() as folder:
            metrics = okantk.run(path, folder, settings)
        print(f"| {path.stem} | {metrics['weights']:,} | {metrics['stage_steps']} |", flush=True)
