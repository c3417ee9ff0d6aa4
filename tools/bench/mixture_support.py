"""What the mixture comparisons share: problems with a known answer, and a way to run Polyad."""

import io
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Problem:
    rows: Array
    weights: Array
    means: Array
    variances: Array


def make_problem(shape: tuple[int, int, int], noise: float, seed: int, spherical: bool) -> Problem:
    """As in tools/experiments/mixture/problems.hpp. Shape: (rows, columns, components)."""
    count, size, components = shape
    rng = np.random.default_rng(seed)
    frame = np.linalg.svd(rng.normal(size=(components, size)), full_matrices=False).Vh
    means = np.linalg.cholesky((1 + np.eye(components)) / 2) @ frame
    weights = 1 + 4 * rng.random(components)
    weights /= weights.sum()
    variances = noise * (np.ones(means.shape) if spherical else 2 * rng.random(means.shape))
    picks = np.repeat(np.arange(components), rng.multinomial(count, weights))
    rng.shuffle(picks)
    return Problem(rng.normal(means[picks], np.sqrt(variances)[picks]), weights, means, variances)


@dataclass
class Bench:
    build: Path
    folder: Path  # For scratch files.
    tables: Path | None
    seeds: range
    rounds: int

    def save(self, rows: Array, name: str = "rows") -> Path:
        path = self.folder / f"{name}.npy"
        np.save(path, rows)
        return path

    def command(self, *words: object) -> list[str]:
        return [str(self.build / "polyad"), "gmm", *map(str, words), "--quiet"]

    def fit_command(self, table: Path, flags: str) -> list[str]:
        return self.command("fit", table, "--out", self.folder / "model", "--json", *flags.split())

    def fit(self, table: Path, flags: str = "") -> dict[str, Any]:
        done = subprocess.run(self.fit_command(table, flags), capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        report: dict[str, Any] = json.loads(done.stdout)
        return report

    def predict(self, table: Path) -> Array:
        """With the model of the last fit."""
        text = subprocess.check_output(self.command("predict", self.folder / "model", table))
        return np.genfromtxt(io.BytesIO(text), delimiter=",", names=True)


def show(measure: str, result: str) -> None:
    print(f"{measure:52} {result}", flush=True)
