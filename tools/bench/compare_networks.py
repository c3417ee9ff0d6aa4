"""Time common networks and single ops in Polyad and PyTorch in turns. Run it on an idle machine."""

import argparse
import statistics
import sys
from pathlib import Path

from compare_training import run

NETWORKS = ["resnet20", "mobilenet", "unet", "gpt", "lstm100", "lstm400"]
TABLES = {
    "networks": ("networks", NETWORKS + [f"composed-{name}" for name in NETWORKS]),
    "others": ("engine-bench", ["resnet18", "cnn", "mlp"]),
    "ops": (
        "engine-bench",
        [
            "transposed-product",
            "short-axis",
            "sin",
            "gelu",
            "randn",
            "permute",
            "concatenate",
            "gather",
            "max",
            "grouped",
            "dilated",
            "transposed-convolution",
        ],
    ),
}


def peer_of(name: str) -> str:
    """A composed LSTM is set against PyTorch's loop, and the others against its own layers."""
    return name.replace("composed-lstm", "loop-lstm").removeprefix("composed-")


def times(command: list[str], threads: int) -> dict[str, float]:
    lines = [line.split() for line in run(command, threads).splitlines()]
    return {words[0]: float(words[-2]) for words in lines if words[-1] == "ms"}


def compare(program: Path, names: list[str], threads: int, rounds: int) -> None:
    peer = [sys.executable, str(Path(__file__).with_name("torch_networks.py"))]
    peer += dict.fromkeys(map(peer_of, names))
    results = [
        (times([str(program), *names], threads), times(peer, threads)) for _ in range(rounds)
    ]
    for name in names:
        pairs = [(ours[name], theirs[peer_of(name)]) for ours, theirs in results]
        ours_ms, theirs_ms = map(statistics.median, zip(*pairs, strict=True))
        ratio = statistics.median(b / a for a, b in pairs)
        print(f"{name:24} {threads:7} {ours_ms:9.2f} {theirs_ms:10.2f} {ratio:7.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--table", action="append", choices=list(TABLES), help="only these")
    options = parser.parse_args()
    print(f"\n{'':24} threads Polyad ms PyTorch ms speed-up", flush=True)
    for table in options.table or TABLES:
        program, names = TABLES[table]
        for threads in options.threads:
            compare(options.build / program, names, threads, options.rounds)


if __name__ == "__main__":
    main()
