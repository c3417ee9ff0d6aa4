"""Time the VAE in Polyad and PyTorch in turns, and print the ratios. Run it on an idle machine."""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

CASES = {
    "32x32": "step --steps 20",
    "64x64, batch norm": "step --size 64 --latent 64 --batch-norm --steps 8",
    "width 24, batch 50": "step --width 24 --batch 50 --steps 30",
    "one channel": "step --channels 1 --steps 20",
    "sample, batch 1": "sample --batch 1 --steps 500",
    "sample, batch 256": "sample --batch 256 --steps 20",
}
LAYER_TABLES = ["32 32 128", "64 32 128"]

Result = dict[str, float]


def run(command: list[str], threads: int) -> str:
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    return subprocess.check_output(command, env=environment, text=True)


def measure(command: list[str], threads: int) -> Result:
    reply = json.loads(run(command, threads))
    return {"ms": reply.get("step_ms") or reply["sample_ms"], "mib": reply["peak_mib"]}


def polyad_command(build: Path, case: str) -> list[str]:
    return [str(build / "polyad"), "bench", *case.split(), "--json", "--quiet"]


def peer_command(case: str, options: argparse.Namespace) -> list[str]:
    script = str(Path(__file__).with_name("torch_peer.py"))
    flags = ["--threads", str(options.threads), "--modes", options.modes]
    return [sys.executable, script, *case.split(), *flags]


def median_of(results: list[Result], key: str) -> float:
    return statistics.median(result[key] for result in results)


def compare(name: str, options: argparse.Namespace) -> None:
    ours, theirs = [], []
    for _ in range(options.rounds):
        ours.append(measure(polyad_command(options.build, CASES[name]), options.threads))
        theirs.append(measure(peer_command(CASES[name], options), options.threads))
    ratio = statistics.median(b["ms"] / a["ms"] for a, b in zip(ours, theirs, strict=True))
    line = f"{name:20} {median_of(ours, 'ms'):9.2f} {median_of(theirs, 'ms'):10.2f} {ratio:7.2f}x"
    line += f" {median_of(ours, 'mib'):11.0f} {median_of(theirs, 'mib'):11.0f}"
    print(line, flush=True)


def print_thread_gain(options: argparse.Namespace) -> None:
    command = polyad_command(options.build, CASES["32x32"])
    gain = statistics.median(
        measure(command, 1)["ms"] / measure(command, options.threads)["ms"]
        for _ in range(options.rounds)
    )
    print(f"\n{options.threads} threads against one, at 32x32: {gain:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--modes", default="eager,channels_last", help="also: compiled")
    parser.add_argument("--case", action="append", choices=list(CASES), help="only these")
    options = parser.parse_args()
    if importlib.util.find_spec("torch") is None:
        sys.exit(
            f"{sys.executable} has no PyTorch, and this installs nothing.\n"
            "Name a Python that has torch and scikit-learn: make bench PYTHON=..."
        )
    print(f"{'':20} Polyad ms PyTorch ms speed-up  Polyad MiB PyTorch MiB", flush=True)
    for name in options.case or CASES:
        compare(name, options)
    if options.case:
        return
    print_thread_gain(options)
    for sizes in LAYER_TABLES:
        command = [str(options.build / "engine-bench"), "layers", *sizes.split()]
        print("\n" + run(command, options.threads), end="")


if __name__ == "__main__":
    main()
