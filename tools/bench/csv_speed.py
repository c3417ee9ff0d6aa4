"""Times `polyad data check` against pandas.read_csv on tables of 200 MB.

Usage: csv_speed.py PROGRAM [KIND...]

Polyad's time is that of the whole command, with its column statistics. pandas' is the call alone.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

FILE_BYTES = 200_000_000
RUNS = 3
KINDS = ("decimals", "exact", "integers", "mixed")


def write_table(path: Path, kind: str) -> None:
    """Repeats one block of random rows with 20 columns until the file is large enough."""
    rng = np.random.default_rng(0)
    block = pd.DataFrame(rng.normal(0, 100, (10_000, 20))).add_prefix("x")
    if kind == "integers":
        block = block.astype(int)
    if kind == "mixed":
        block = block.mask(rng.random(block.shape) < 0.05)
        for name in ("x0", "x7", "x13"):
            block[name] = rng.choice(["north", "south, far", "2024-05-17"], len(block))
    text = block.to_csv(index=False, float_format=None if kind == "exact" else "%.4f")
    header, rows = text.split("\n", 1)
    with path.open("w") as file:
        file.write(header + "\n")
        for _ in range(FILE_BYTES // len(rows) + 1):
            file.write(rows)


def compare(program: str, path: Path) -> tuple[float, float]:
    """The median seconds of Polyad and of pandas, which must agree on the columns' means."""
    ours, theirs = [], []
    for _ in range(RUNS):
        start = time.perf_counter()
        report = subprocess.check_output([program, "data", "check", path, "--json"])
        middle = time.perf_counter()
        frame = pd.read_csv(path)
        theirs.append(time.perf_counter() - middle)
        ours.append(middle - start)
    means = [column["mean"] for column in json.loads(report)["statistics"]]
    np.testing.assert_allclose(means, frame.mean(numeric_only=True), atol=1e-8)
    return statistics.median(ours), statistics.median(theirs)


def main() -> None:
    """Prints one line for each kind of table."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for kind in sys.argv[2:] or KINDS:
            write_table(path, kind)
            ours, theirs = compare(sys.argv[1], path)
            print(f"{kind:9} Polyad {ours:.2f} s, pandas {theirs:.2f} s: {theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
