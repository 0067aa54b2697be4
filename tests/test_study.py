import json

import numpy as np
import pandas as pd
import pytest
import yaml
from conftest import TINY

from okantk import ConfigError
from okantk.config.study import load_study

CRASH = """
import os, okantk
class Crash(okantk.Equation):
    name = "crash"
    def rhs(self, *arguments):
        os._exit(9)
@okantk.hookimpl
def okantk_components():
    return [Crash]
"""


def write(folder, **study):
    (path := folder / "study.yaml").write_text(
        yaml.safe_dump({"base": str(TINY), **study}, sort_keys=False)
    )
    return path


def test_a_study_survives_a_crash_summarises_and_skips_what_is_done(tmp_path, command):
    (tmp_path / "crash.py").write_text(CRASH)
    crash = {"plugins": [str(tmp_path / "crash.py")], "equation": "crash"}
    variants = {"plain": None, "crash": crash, "two folds": {"data.folds": 2}}
    arguments = [
        "compare",
        write(tmp_path, seeds=[0], variants=variants),
        "--out",
        tmp_path / "out",
    ]
    status, printed = command(*arguments)
    assert status == 1
    assert "not in the summary: crash/seed-0" in printed

    def medians(pattern):
        paths = sorted((tmp_path / "out").glob(f"{pattern}/metrics.json"))
        return [json.loads(path.read_text())["test"]["radius"]["median"] for path in paths]

    table = pd.read_csv(tmp_path / "out" / "study.csv", index_col="variant")
    assert table.runs.to_dict() == {"plain": 1, "two folds": 2, "two folds, folds averaged": 1}
    assert table.at["two folds", "median"] == pytest.approx(np.mean(medians("two-folds/*")))
    assert table.at["two folds", "median std"] == pytest.approx(
        np.std(medians("two-folds/*"), ddof=1)
    )
    assert table.at["two folds, folds averaged", "mean"] < table.at["two folds", "mean"]
    assert (tmp_path / "out" / "study.png").read_bytes().startswith(b"\x89PNG")

    model = tmp_path / "out" / "plain" / "seed-0" / "model.keras"
    written = model.stat().st_mtime_ns
    write(tmp_path, seeds=[0, 1], variants={"plain": None})
    assert command(*arguments)[0] == 0
    assert model.stat().st_mtime_ns == written
    assert len(set(medians("plain/*"))) == 2

    status, printed = command(*arguments, "--set", "model.width=9")
    assert (status, "model.width was 48 and is now 9" in printed) == (1, True)


def test_later_overrides_win(tmp_path):
    shared = {"training.branch.steps": 1}
    path = write(tmp_path, set=shared, variants={"a": {"training.branch": {"steps": 2}}})
    keys = list(load_study(path, shared)[0].overrides)
    assert keys == ["training.branch", "training.branch.steps", "seed"]


@pytest.mark.parametrize(
    ("variants", "message"),
    [
        ({"a": {"model.widht": 3}}, r"variants\.a: .*Did you mean 'width'"),
        ({"=SUM(A1)": None}, "must start with a letter"),
        ({"a/../b": None}, "must start with a letter"),
        ({"A b": None, "a-b": None}, "would share a folder"),
    ],
)
def test_a_bad_variant_is_refused_before_any_run(tmp_path, variants, message):
    with pytest.raises(ConfigError, match=message):
        load_study(write(tmp_path, variants=variants))
