"""Checked prediction against the solver: python benchmarks/checked.py MODEL [SEED]

The first table is safety, on 5,000 queries that include the violent corner and drives outside
the paper's range. The second is speed, on 5,000 that are uniform in that range.
"""

import sys

import numpy as np
from timing import race

import okantk
from okantk.backend import describe_device

TIME = np.linspace(0, 55e-6, 2000)
TOLERANCE = 1e-3


def queries(random: np.random.Generator) -> dict[str, tuple[okantk.Drive, np.ndarray]]:
    """Return named groups of drives, with a radius for each row."""
    uniform = random.uniform

    def sines(count: int, amplitude: tuple, frequency: tuple) -> okantk.Sine:
        return okantk.Sine(uniform(*amplitude, count), uniform(*frequency, count))

    band = (2e5, 2e6)
    drives = {
        "the paper's range": sines(2500, (1e5, 1e6), band),
        "violent corner": sines(1000, (6e5, 1e6), (2e5, 4e5)),
        "too strong": sines(200, (1e6, 1.5e6), band),
        "too fast": sines(200, (1e5, 1e6), (2e6, 3e6)),
        "resonance": sines(200, (5e3, 1e5), (3e4, 2e5)),
        "two tones": okantk.Tones(uniform(5e4, 5e5, (250, 2)), uniform(*band, (250, 2))),
        "chirps": okantk.Chirp(uniform(1e5, 1e6, 250), *uniform(*band, (2, 250)), TIME[-1]),
        "bursts": okantk.Burst(uniform(1e5, 1e6, 200), uniform(*band, 200), uniform(2, 20, 200)),
    }
    groups = {name: (drive, uniform(50e-6, 90e-6, len(drive))) for name, drive in drives.items()}
    return {**groups, "any radius": (sines(200, (1e5, 1e6), band), uniform(30e-6, 120e-6, 200))}


def main(path: str, seed: str = "2027") -> None:
    """Print both tables."""
    model, random = okantk.load_model(path), np.random.default_rng(int(seed))
    equation = model.blueprint.equation
    print(f"{path}, on {describe_device()}\n")
    print("| Queries | Count | By the network | Over the tolerance | Worst error |")
    print("| --- | --- | --- | --- | --- |")
    for name, (drive, radius) in queries(random).items():
        found = okantk.predict(model, drive, initial_radius=radius, time=TIME)
        truth = okantk.simulate(equation, drive, initial_radius=radius, time=TIME, tolerance=1e-11)
        errors = np.linalg.norm(found.radius - truth.radius, axis=1)
        errors /= np.linalg.norm(truth.radius, axis=1)
        share, over = np.mean(found.source == "network"), np.sum(errors > TOLERANCE)
        print(f"| {name} | {len(drive)} | {share:.1%} | {over} | {100 * errors.max():.2g}% |")

    print("\n| Trajectories | simulate | predict, checked | Keras predict | simulate ÷ checked |")
    print("| --- | --- | --- | --- | --- |")
    for count in (1, 100, 5000):
        drive = okantk.Sine(random.uniform(1e5, 1e6, count), random.uniform(2e5, 2e6, count))
        query = {"initial_radius": random.uniform(50e-6, 90e-6, count), "time": TIME}
        bare = {"pressure": drive.sample(TIME, 1e5), "initial_radius": query["initial_radius"]}
        seconds = race(
            {
                "simulate": lambda d=drive, q=query: okantk.simulate(equation, d, **q),
                "checked": lambda d=drive, q=query: okantk.predict(model, d, **q),
                "bare": lambda inputs=bare: model.predict(inputs, verbose=0),
            },
            rounds=5,
        )
        cells = " | ".join(f"{1e3 * value:.0f} ms" for value in seconds.values())
        print(f"| {count} | {cells} | {seconds['simulate'] / seconds['checked']:.1f}× |")


if __name__ == "__main__":
    main(*sys.argv[1:])
