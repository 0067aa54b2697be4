"""Write CSV files to stand in for your own: python make_files.py FOLDER [COUNT]"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import okantk

folder, count = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 400
random, time = np.random.default_rng(0), np.linspace(0, 20e-6, 500)
drive = okantk.Sine(random.uniform(1e5, 5e5, count), random.uniform(4e5, 1e6, count))
radius = okantk.simulate("keller_miksis", drive, initial_radius=50e-6, time=time).radius

folder.mkdir(parents=True)
for index, pressure in enumerate(drive.sample(time, ambient_pressure=1e5)):
    columns = {"Time (µs)": 1e6 * time, "p (kPa)": pressure / 1e3, "R (µm)": 1e6 * radius[index]}
    pd.DataFrame(columns).to_csv(folder / f"case-{index:04}.csv", index=False)
