"""What one rank sends in a step, by the formulas of docs/mpi.md."""

import math
from dataclasses import dataclass
from typing import Any

ROLL_CALL_BYTES = 16
SEPARATE_GRADIENT_SIZE = 1 << 15


@dataclass
class Step:
    summed_bytes: int
    sums: int = 1
    batch_bytes: int = 0  # Only the VAE trades pictures, and asks whether to stop.

    def roll_calls(self) -> int:
        return self.sums + (2 if self.batch_bytes else 0)

    def bytes_sent(self, ranks: int) -> float:
        to_each = 2 * self.summed_bytes / ranks + self.batch_bytes / ranks**2
        return (ranks - 1) * (to_each + ROLL_CALL_BYTES * self.roll_calls())

    def messages(self, ranks: int) -> int:
        return (ranks - 1) * (self.roll_calls() + 2 * self.sums + (1 if self.batch_bytes else 0))


def em_step(fit: Any) -> Step:
    """From the JSON of `gmm fit`."""
    count, size = fit["components"], len(fit["columns"])
    matrix = size * math.ceil(size / 16) * 16
    second = {"full": count * matrix, "tied": matrix}.get(fit["covariance"], count * size)
    return Step(8 * (1 + count + count * size + second))


def training_step(training: Any, inspection: Any) -> Step:
    """From the JSON of `vae train` and of `inspect`."""
    large = sum(
        tensor["name"].startswith("network.") and tensor["size"] >= SEPARATE_GRADIENT_SIZE
        for tensor in inspection["tensors"]
    )
    batch_bytes = training["settings"]["batch"] * math.prod(training["picture_shape"])
    norms = [
        32 * tensor["size"] + 8
        for tensor in inspection["tensors"]
        if tensor["name"].endswith(".running_mean")
    ]
    summed = 4 * (training["parameters"] + 3) + sum(norms)
    return Step(summed, 1 + large + 2 * len(norms), batch_bytes)


def per_step(shorter: Any, longer: Any, amount: str, steps: str) -> float:
    """The difference of two runs leaves out what is done only once."""
    return float((longer[amount] - shorter[amount]) / (longer[steps] - shorter[steps]))
