"""Time jobs on two cores: alone, two at once, and beside busy loops."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from compare_minimal import write_table

OPENMP_PREFIXES = ("OMP_", "GOMP_", "KMP_")
DEFAULTS = {key: value for key, value in os.environ.items() if not key.startswith(OPENMP_PREFIXES)}
QUICK = ("--effort", "quick")
# The runtime's own behaviour, with a team that never shrinks.
FIXED_TEAM = DEFAULTS | {"OMP_DYNAMIC": "false"}


@contextmanager
def busy_loops(count: int) -> Iterator[None]:
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def seconds(
    command: list[str], copies: int = 1, loops: int = 0, settings: dict[str, str] = DEFAULTS
) -> float:
    """Until the last copy has ended."""
    with tempfile.TemporaryDirectory() as folder, busy_loops(loops):
        start = time.monotonic()
        jobs = [
            subprocess.Popen(
                [*command, "--quiet", "--out", f"{folder}/{copy}.safetensors"],
                env=settings,
                stdout=subprocess.DEVNULL,
            )
            for copy in range(copies)
        ]
        statuses = [job.wait() for job in jobs]
        if any(statuses):
            raise RuntimeError(f"{' '.join(command)} failed")
        return time.monotonic() - start


def one_round(command: list[str]) -> dict[str, float]:
    fixed = seconds(command, settings=FIXED_TEAM)
    alone = seconds(command)
    return {
        "alone, in seconds": alone,
        "its speed, over that of a fixed team": fixed / alone,
        "one thread, in times alone": seconds([*command, "--threads", "1"]) / alone,
        "two at once": seconds(command, copies=2) / alone,
        "beside 2 busy loops": seconds(command, loops=2) / alone,
        "beside 4 busy loops": seconds(command, loops=4) / alone,
    }


def make_jobs(program: str, folder: Path) -> dict[str, list[str]]:
    shapes, table = folder / "shapes", folder / "rows.npy"
    draw = [program, "data", "shapes", "--count", "3000", "--out", str(shapes), "--quiet"]
    subprocess.run(draw, check=True, stdout=subprocess.DEVNULL)
    write_table(table, rows=40000, columns=16, varying=16)
    return {
        "vae": [program, "vae", "train", str(shapes / "images.npy"), "--epochs", "3", *QUICK],
        "gmm": [program, "gmm", "fit", str(table)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["vae", "gmm"])
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as folder:
        for name, command in make_jobs(options.program, Path(folder)).items():
            if options.only not in (None, name):
                continue
            rounds = [one_round(command) for _ in range(options.rounds)]
            print(" ".join(command[1:3]))
            for measure in rounds[0]:
                values = [each[measure] for each in rounds]
                spread = f"({min(values):.2f} to {max(values):.2f})"
                print(f"  {measure:38} {statistics.median(values):6.2f} {spread}", flush=True)


if __name__ == "__main__":
    main()
