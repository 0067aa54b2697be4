"""Checked prediction on 5,000 queries, with the violent corner and drives outside the range."""

import numpy as np
from common import TIME, errors, trained
from timing import header, row

import okantk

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


if __name__ == "__main__":
    models = {name: okantk.load_model(trained(name)) for name in ("km_multiradius", "km_windowed")}
    header("Queries", "Count", "Model", "By the network", "Over the tolerance", "Worst error")
    for group, (drive, radius) in queries(np.random.default_rng(2027)).items():
        query = {"initial_radius": radius, "time": TIME}
        truth = okantk.simulate("keller_miksis", drive, **query, tolerance=1e-11).radius
        for name, model in models.items():
            found = okantk.predict(model, drive, **query)
            missed, share = errors(found.radius, truth), np.mean(found.source == "network")
            over = np.sum(missed > TOLERANCE)
            row(group, len(drive), name, f"{share:.1%}", over, f"{100 * missed.max():.2g}%")
