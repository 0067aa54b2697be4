"""Which drives and radii are solved: designs, seeded splits and fresh test cases."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

from okantk.config.data import Data, Grid, NamedDrive
from okantk.config.domain import Domain, Radii
from okantk.errors import ConfigError
from okantk.physics.drives import Sine

# Separate streams, so that equal seeds do not give related draws.
_DESIGN, _SPLIT, _TEST = range(3)


class Cases(NamedTuple):
    """Drives, each with its own initial radius, `(m,)`."""

    drive: Sine
    initial_radius: np.ndarray


def design_drives(data: Data) -> Sine:
    """Return all the drives of the design."""
    design = data.design
    if isinstance(design, Grid):
        amplitudes = np.unique(np.linspace(*data.amplitude, design.amplitudes))
        frequencies = np.unique(np.linspace(*data.frequency, design.frequencies))
        return Sine(*(axis.ravel() for axis in np.meshgrid(amplitudes, frequencies)))
    sequence = qmc.Sobol(2, rng=np.random.default_rng([_DESIGN, data.seed]))
    unit = sequence.random_base2(math.ceil(math.log2(design.drives)))[: design.drives].T
    widen = np.array([1 - design.margin, 1 + design.margin])
    amplitude, frequency = widen * data.amplitude, widen * data.frequency
    return Sine(
        np.interp(unit[0], [0, 1], amplitude),
        np.exp(np.interp(unit[1], [0, 1], np.log(frequency)))
        if design.log_frequency
        else np.interp(unit[1], [0, 1], frequency),
    )


def design_radii(data: Data) -> np.ndarray:
    """Return the radii at which each drive is solved."""
    if data.initial_radius.only:
        return np.array(data.initial_radius.values)
    low, high = data.initial_radius.values
    even = np.linspace(0, 1, data.radii)
    # A spline through evenly spaced points errs most near its ends, so the ends get more.
    position = 0.7 * even + 0.3 * (1 - np.cos(np.pi * even)) / 2
    return low * (high / low) ** position


def split_drives(data: Data, held_out: Sequence[NamedDrive] = ()) -> tuple[Sine, Sine]:
    """Return the training and the validation drives. Neither has any that are `held_out`."""
    drives = design_drives(data)
    order = np.random.default_rng([_SPLIT, data.seed]).permutation(len(drives))
    if data.folds:
        validation = np.array_split(order, data.folds)[data.fold]
    else:
        validation = order[: max(1, round(data.validation * len(order)))]
    for drive in held_out:
        same = np.isclose(drives.amplitude[order], drive.amplitude, rtol=1e-9, atol=0)
        same &= np.isclose(drives.frequency[order], drive.frequency, rtol=1e-9, atol=0)
        order = order[~same]
    validates = np.isin(order, validation)
    if validates.all() or not validates.any():
        raise ConfigError("data: too few distinct drives for both training and validation.")
    return drives[order[~validates]], drives[order[validates]]


def fresh_cases(domain: Domain, count: int, seed: int) -> Cases:
    """Draw amplitude, frequency and radius uniformly over the range, off any grid."""
    random = np.random.default_rng([_TEST, seed])
    drive = Sine(random.uniform(*domain.amplitude, count), random.uniform(*domain.frequency, count))
    radii = domain.initial_radius
    if radii.between:
        return Cases(drive, random.uniform(*radii.between, count))
    return Cases(drive, random.choice(radii.values, count))


def named_cases(drives: Sequence[NamedDrive], radii: Radii) -> Cases:
    """Pair each drive with each listed radius, or with five even radii over a range."""
    values = np.linspace(*radii.between, 5) if radii.between else np.array(radii.values)
    drive = Sine([d.amplitude for d in drives], [d.frequency for d in drives])
    return Cases(drive[np.arange(len(drives)).repeat(len(values))], np.tile(values, len(drives)))
