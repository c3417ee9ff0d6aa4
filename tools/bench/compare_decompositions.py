"""Times CP and Tucker beside TensorLy, each with its default options, on one thread.

    python compare_decompositions.py PROGRAM [--weights RESNET18.safetensors] [--seed N]

The synthetic tensors have the rank that is asked for, and noise of a tenth of their norm. The
kernel is a trained one of timm's resnet18.a1_in1k, if that is given.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorly
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from tensorly.decomposition import parafac, tucker
from threadpoolctl import threadpool_limits

Array = NDArray[Any]
Case = tuple[str, Array, list[int]]  # One rank means CP.


def with_noise(signal: Array, rng: np.random.Generator) -> Array:
    noise = rng.normal(size=signal.shape)
    return np.asarray(signal + 0.1 * noise * np.linalg.norm(signal) / np.linalg.norm(noise))


def cases(seed: int, weights: Path | None) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    for side, rank in ((60, 10), (200, 20)):
        for name, draw in (("normal", rng.standard_normal), ("uniform", rng.random)):
            factors = [draw((side, rank)) for _ in range(3)]
            signal = tensorly.cp_to_tensor((np.ones(rank), factors))
            yield f"{side}^3, {name} factors", with_noise(signal, rng), [rank]
        signal = tensorly.tucker_to_tensor((rng.normal(size=[rank] * 3), factors))
        yield f"{side}^3, a random core", with_noise(signal, rng), [rank] * 3
    if weights is not None:
        kernel = load_file(weights)["layer2.1.conv1.weight"].transpose(2, 3, 1, 0)
        for ranks in ([64], [3, 3, 48, 48]):
            yield "3x3x128x128 kernel", kernel, ranks


def run_peer(x: Array, ranks: list[int]) -> tuple[float, float]:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        found = parafac(x, ranks[0], random_state=0) if len(ranks) == 1 else tucker(x, ranks)
        times.append(1e3 * (time.perf_counter() - began))
    return statistics.median(times), float(
        np.linalg.norm(found.to_tensor() - x) / np.linalg.norm(x)
    )


def run_polyad(program: Path, x: Array, ranks: list[int]) -> tuple[float, float]:
    with tempfile.NamedTemporaryFile(suffix=".safetensors") as file:
        save_file({"x": np.ascontiguousarray(x)}, file.name)
        command = [str(program), file.name, "cp" if len(ranks) == 1 else "tucker", *map(str, ranks)]
        result = json.loads(
            subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"})
        )
    return result["ms"], result["error"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Tensor | Rank | Polyad, ms | TensorLy, ms | Speed-up |", end=" ")
    print("Polyad's error | TensorLy's error |")
    print("|---" * 7 + "|")
    for name, x, ranks in cases(options.seed, options.weights):
        with threadpool_limits(1):
            peer_ms, peer_error = run_peer(x, ranks)
        ms, error = run_polyad(options.program, x, ranks)
        rank = ("CP " if len(ranks) == 1 else "Tucker ") + ", ".join(map(str, ranks))
        times = f"{ms:.1f} | {peer_ms:.1f} | {peer_ms / ms:.1f}"
        print(f"| {name} | {rank} | {times} | {error:.6f} | {peer_error:.6f} |", flush=True)


if __name__ == "__main__":
    main()
