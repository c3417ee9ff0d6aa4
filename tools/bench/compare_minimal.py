"""Time a build without OpenBLAS and OpenMP beside the default one, in turns and on one thread."""

import argparse
import array
import json
import os
import random
import statistics
import subprocess
import tempfile
from pathlib import Path

NETWORKS = {
    "training step, 32x32": "polyad bench step --steps 6 --json",
    "training step, 64x64": "polyad bench step --size 64 --latent 64 --batch-norm --steps 2 --json",
    "one sample": "polyad bench sample --batch 1 --steps 300 --json",
    "256 samples": "polyad bench sample --batch 256 --steps 6 --json",
    "MLP step": "engine-bench mlp",
}
EM = "--method em --tolerance 0 --iterations 8 --covariance"
# The rows, the columns, how many of them vary within a cluster, and the flags.
MIXTURES = {
    "default fit, 2000x8": (2000, 8, 8, "--max-components 8"),
    "moments, 4000x100": (4000, 100, 100, "-k 5 --method moments --covariance diag"),
    "full EM, 4000x100": (4000, 100, 100, f"-k 10 {EM} full"),
    "full EM, 2000x64, singular": (2000, 64, 50, f"-k 10 {EM} full"),
    "full EM, 3000x300": (3000, 300, 300, f"-k 3 {EM} full"),
    "full EM, 1500x400, singular": (1500, 400, 300, f"-k 2 {EM} full"),
}


def write_table(path: Path, rows: int, columns: int, varying: int) -> None:
    rng = random.Random(0)
    means = [[rng.gauss(0, 2) for _ in range(columns)] for _ in range(5)]
    values = array.array("d")
    for row in range(rows):
        mean = means[row % len(means)]
        values.extend([rng.gauss(centre, 1) for centre in mean[:varying]] + mean[varying:])
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': ({rows}, {columns})}}"
    path.write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + f"{header:117}\n".encode() + values.tobytes())


def milliseconds(build: Path, words: list[str]) -> float:
    done = subprocess.run(
        [str(build / words[0]), *words[1:]],
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        check=True,
    )
    reply = json.loads(done.stdout)
    return float(reply.get("step_ms") or reply.get("sample_ms") or 1000 * reply["seconds"])


def compare(name: str, words: list[str], options: argparse.Namespace) -> None:
    pairs = [
        (milliseconds(options.default, words), milliseconds(options.minimal, words))
        for _ in range(options.rounds)
    ]
    default, minimal = (statistics.median(times) for times in zip(*pairs, strict=True))
    speed = statistics.median(first / second for first, second in pairs)
    print(f"{name:28} {default:10.2f} {minimal:10.2f} {speed:6.0%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("default", type=Path, help="the folder of the default build")
    parser.add_argument("minimal", type=Path, help="that of the build without the libraries")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print(f"{'':28} default ms minimal ms  speed")
    for name, command in NETWORKS.items():
        compare(name, command.split(), options)
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "rows.npy"
        for name, (rows, columns, varying, flags) in MIXTURES.items():
            write_table(table, rows, columns, varying)
            fit = ["polyad", "gmm", "fit", str(table), "--out", f"{folder}/model", "--json"]
            compare(name, fit + flags.split(), options)


if __name__ == "__main__":
    main()
