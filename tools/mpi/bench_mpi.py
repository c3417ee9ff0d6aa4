"""Times two one-thread ranks beside one process, and finds where traffic should take over."""

import argparse
import itertools
import random
import tempfile
import time
from pathlib import Path
from typing import Any

import traffic
from launching import Job

EM = "gmm fit rows.npy -k 16 --covariance full --method em --tolerance 0 --memory 1024"
SMALL = "vae train small/images.npy --labels small/labels.csv"
LARGE = "vae train large/images.npy --labels large/labels.csv --width 32 --batch 256"
A_SIXTH = "--hold-out colour=green --hold-out colour=purple --hold-out size=small"
JOBS = {
    "em": f"{EM} --iterations 10",
    "bic": "gmm fit rows.npy",
    "vae": f"{SMALL} --effort quick --epochs 16 --hold-out shape=ring,colour=orange",
    "large-vae": f"{LARGE} --effort quick --epochs 3",
}
# Two runs of different lengths, which fit their codes alike at the end. Neither has a rehearsal.
STEPS = {
    "em": (f"{EM} --iterations", (1, 4)),
    "vae": (f"{SMALL} --effort quick --batch 64 --no-previews --epochs", (1, 4)),
    "large-vae": (f"{LARGE} {A_SIXTH} --effort quick --no-previews --epochs", (1, 3)),
}
# What is assumed for each rank: bytes a second, and seconds a message.
NETWORKS = {"10 Gb/s": (1.25e9, 10e-6), "100 Gb/s": (12.5e9, 1e-6)}


class Bench:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program
        self.folder = folder

    def start(self, line: str, ranks: int = 1) -> Job:
        launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
        # Mixtures and VAEs take turns under the same names.
        return Job([*launcher, str(self.program), *line.split(), "--json", "--force"], self.folder)

    def run(self, line: str, ranks: int = 1) -> Any:
        return self.start(line, ranks).wait().report()

    def write_inputs(self) -> None:
        rng = random.Random(0)
        means = [[rng.gauss(0, 1) for _ in range(32)] for _ in range(16)]
        rows = (",".join(f"{rng.gauss(x, 1):.5f}" for x in mean) for mean in means * 500)
        (self.folder / "seed.csv").write_text("\n".join(rows))
        self.run("gmm fit seed.csv -k 16 --covariance full --method em --out seed")
        self.run("gmm sample seed --count 2000001 --out rows.npy")
        self.run("data shapes --out small")
        self.run("data shapes --size 64 --out large")

    def seconds(self, line: str, ranks: int = 1, copies: int = 1) -> float:
        """Of the whole command, with the launcher's start."""
        start = time.perf_counter()
        for job in [self.start(f"{line} --out model{copy}", ranks) for copy in range(copies)]:
            job.wait().report()
        return time.perf_counter() - start

    def show_speed(self, name: str, rounds: int) -> None:
        """Two separate processes show what the machine's two cores are worth at that moment."""
        line = JOBS[name]
        for _ in range(rounds):
            one, two = self.seconds(line), self.seconds(line, ranks=2)
            separate = self.seconds(line, copies=2)
            print(
                f"{name:10} one process {one:.1f} s, two ranks {two:.1f} s: {one / two:.2f}x; "
                f"two separate processes: {2 * one / separate:.2f}x",
                flush=True,
            )

    def show_traffic(self, name: str) -> None:
        line, counts = STEPS[name]
        alone, shared = (
            [self.run(f"{line} {count} --out model", ranks) for count in counts] for ranks in (1, 2)
        )
        if name == "em":
            steps, step = "em_iterations", traffic.em_step(alone[1])
        else:
            steps, step = "steps", traffic.training_step(alone[1], self.run("inspect model"))
        seconds = traffic.per_step(alone[0], alone[1], "seconds", steps)
        sent = traffic.per_step(shared[0], shared[1], "bytes_sent", steps)
        limits = (
            f"{crossover(step, seconds, *link)} at {speed}" for speed, link in NETWORKS.items()
        )
        print(
            f"{name:10} a step takes one process {1000 * seconds:.1f} ms; of two ranks, one sends "
            f"{sent:,.0f} bytes (formula: {step.bytes_sent(2):,.0f}); "
            f"ranks at which sending takes as long: {', '.join(limits)}",
            flush=True,
        )


def crossover(step: traffic.Step, seconds: float, rate: float, delay: float) -> int:
    """The fewest ranks for which a step's traffic takes as long as one's part of its work."""
    return next(
        ranks
        for ranks in itertools.count(2)
        if step.bytes_sent(ranks) / rate + step.messages(ranks) * delay >= seconds / ranks
    )


def main() -> None:
    known = [*JOBS, "traffic"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of a build with MPI=1")
    parser.add_argument("measures", nargs="*", default=known, help=f"some of: {' '.join(known)}")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.measures) - set(known):
        parser.error(f"there is no measure called {min(unknown)}; there are: {' '.join(known)}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.build.resolve() / "polyad", Path(folder))
        bench.write_inputs()
        for name in JOBS:
            if name in options.measures:
                bench.show_speed(name, options.rounds)
        if "traffic" in options.measures:
            for name in STEPS:
                bench.show_traffic(name)


if __name__ == "__main__":
    main()
