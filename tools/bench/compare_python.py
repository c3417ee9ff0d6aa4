"""Times the installed Python package beside the same calls from C++, in turns.

compare_python.py BUILD [JOB...]
"""

import csv
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polyad

ROUNDS = 11


def make_jobs(build: Path, folder: Path) -> dict[str, Callable[[], object]]:
    """Writes the inputs for call_bench.cpp, and returns the same calls in Python."""
    rng = np.random.default_rng(0)

    def clusters(count: int, columns: int) -> np.ndarray:
        centres = 2 * rng.normal(size=(8, columns))
        return np.asarray(centres[rng.integers(8, size=count)] + rng.normal(size=(count, columns)))

    small, taller = clusters(8000, 16), clusters(2_000_000, 32)
    tall = taller[:150_000]
    cube = np.einsum("ir,jr,kr->ijk", *rng.uniform(size=(3, 200, 60)), optimize=True).copy()
    arrays = {"small": small, "tall": tall, "taller": taller, "cube": cube.reshape(-1, 200)}
    for name, array in arrays.items():
        np.save(folder / name, array)
    shapes = [str(build / "polyad"), "data", "shapes", "--count", "2000", "--out", str(folder)]
    subprocess.run(shapes, check=True, capture_output=True)
    pictures = np.load(folder / "images.npy")
    with open(folder / "labels.csv") as file:
        labels = {name: cells for name, *cells in zip(*csv.reader(file), strict=True)}

    mixture = polyad.GaussianMixture(
        16, covariance_type="full", init_params="kmeans", max_iter=5, tol=0, random_state=0
    )
    mixture.fit(tall).save(folder / "mixture")
    model = polyad.Vae.train(pictures, labels, epochs=2, path=folder / "vae")
    return {
        "fit": lambda: polyad.GaussianMixture(random_state=0).fit(small),
        "em": lambda: mixture.fit(tall),
        "score": lambda: mixture.score_samples(taller),
        "cp": lambda: polyad.cp_decompose(cube, 40, iterations=20, tolerance=1e-15),
        "tucker": lambda: polyad.tucker_decompose(cube, 40, iterations=15),
        "train": lambda: polyad.Vae.train(pictures, labels, epochs=2),
        "sample": lambda: model.sample("shape=ring", 10_000),
    }


def time_one_row() -> None:
    rows = np.random.default_rng(0).normal(size=(300, 4)) + np.arange(300)[:, None] % 3 * 5
    mixture = polyad.GaussianMixture(3, covariance_type="full", random_state=0).fit(rows)
    for method in (mixture.score_samples, mixture.predict, mixture.anomaly_scores):
        timer = timeit.Timer("method(row)", globals={"method": method, "row": rows[:1]})
        microseconds = statistics.median(timer.repeat(ROUNDS, 1000)) * 1000
        print(f"{method.__name__} of one row: {microseconds:.1f} us")


def main() -> None:
    warnings.simplefilter("ignore")
    build = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        jobs = make_jobs(build, Path(folder))
        for name in sys.argv[2:] or jobs:
            pairs = []
            for _ in range(ROUNDS):
                theirs = float(subprocess.check_output([build / "call-bench", name, folder]))
                began = time.perf_counter()
                jobs[name]()
                pairs.append((theirs, (time.perf_counter() - began) / theirs))
            seconds, ratio = map(statistics.median, zip(*pairs, strict=True))
            print(f"{name:7} {seconds:.2f} s from C++, and {ratio:.3f} times that from Python")
    time_one_row()


if __name__ == "__main__":
    main()
