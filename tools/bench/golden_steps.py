"""Trains a small MLC-VAE in PyTorch for ten steps, and prints the losses that Polyad must match.

    python tools/bench/golden_steps.py > tests/nn/golden_steps.json

tests/nn/golden_test.cpp is the other side. Both compute weights, batches and noise with pattern(),
so no tensor is stored. Weights are kept in Polyad's layouts, and permuted where they are used.
"""

import json
import math

import torch
from torch import Tensor
from torch.nn import functional

BATCH, SIZE, LATENT, STEPS = 32, 32, 8, 10
CHANNELS = (3, 16, 32, 32)
CLASSES, RANKS, OUT_RANK = (4, 3), (3, 2), 5
FEATURES = 4 * 4 * CHANNELS[-1]
BETA, LEARNING_RATE = 4.0, 1e-3


def pattern(name: str, *shape: int) -> Tensor:
    """Values in [-1, 1), from a hash of the name and the position. They are exact in f32."""
    mask = 0xFFFFFFFF
    key = 0
    for byte in name.encode():
        key = (key * 31 + byte) & mask
    bits = (torch.arange(math.prod(shape)) * 0x61C88647 + key) & mask
    for _ in range(2):
        bits = ((bits ^ (bits >> 16)) * 0x045D9F3B) & mask
    return ((bits >> 8) / 2**23 - 1).reshape(shape)


class Network:
    """Makes each parameter when it is first used."""

    def __init__(self, batch_norm: bool) -> None:
        self.batch_norm = batch_norm
        self.training = False
        self.parameters: dict[str, Tensor] = {}
        self.statistics: dict[str, tuple[Tensor, Tensor]] = {}

    def parameter(self, name: str, *shape: int) -> Tensor:
        if name not in self.parameters:
            scale = 0.1 if len(shape) == 1 else math.sqrt(3 / math.prod(shape[:-1]))
            offset = 1.0 if name.endswith("scale") else 0.0
            self.parameters[name] = (pattern(name, *shape) * scale + offset).requires_grad_()
        return self.parameters[name]

    def linear(self, name: str, x: Tensor, out: int) -> Tensor:
        weight = self.parameter(f"{name}.weight", x.shape[1], out)
        return x @ weight + self.parameter(f"{name}.bias", out)

    def convolve(self, name: str, x: Tensor, out: int, up: bool, normalise: bool) -> Tensor:
        sides = (out, x.shape[1]) if up else (x.shape[1], out)
        weight = self.parameter(f"{name}.weight", 4, 4, *sides).permute(3, 2, 0, 1)
        bias = None if normalise else self.parameter(f"{name}.bias", out)
        x = (functional.conv_transpose2d if up else functional.conv2d)(x, weight, bias, 2, 1)
        if not normalise:
            return x
        mean, variance = self.statistics.setdefault(name, (torch.zeros(out), torch.ones(out)))
        scale = self.parameter(f"{name}_norm.scale", out)
        shift = self.parameter(f"{name}_norm.shift", out)
        return functional.batch_norm(x, mean, variance, scale, shift, self.training)

    def prior_mean(self, labels: list[Tensor]) -> Tensor:
        first, second = (
            self.parameter(f"prior.factor.{i}", CLASSES[i], RANKS[i])[labels[i]] for i in (0, 1)
        )
        core = self.parameter("prior.core", math.prod(RANKS), OUT_RANK).reshape(*RANKS, OUT_RANK)
        output = self.parameter("prior.output", OUT_RANK, LATENT)
        return torch.einsum("ni,nj,ijk,kl->nl", first, second, core, output)

    def losses(self, step: int) -> tuple[Tensor, Tensor]:
        """The reconstruction and KL terms on this step's batch."""
        images, labels = batch(step)
        x = images
        for i in range(3):
            x = self.convolve(f"down{i}", x, CHANNELS[i + 1], False, self.batch_norm and i > 0)
            x = functional.leaky_relu(x, 0.2)
        one_hots = [functional.one_hot(y, count) for y, count in zip(labels, CLASSES, strict=True)]
        x = torch.cat([x.permute(0, 2, 3, 1).flatten(1), *one_hots], dim=1)
        mean, log_var = self.linear("posterior", x, 2 * LATENT).chunk(2, dim=1)

        z = mean + pattern(f"noise{step}", BATCH, LATENT) * torch.exp(0.5 * log_var)
        x = self.linear("expand", z, FEATURES).reshape(BATCH, 4, 4, -1).permute(0, 3, 1, 2)
        for i in range(3):
            x = self.convolve(f"up{i}", x.relu(), CHANNELS[2 - i], True, self.batch_norm and i < 2)

        reconstruction = functional.binary_cross_entropy_with_logits(x, images, reduction="sum")
        kl = 0.5 * (log_var.exp() + (mean - self.prior_mean(labels)) ** 2 - 1 - log_var).sum()
        return reconstruction / BATCH, kl / BATCH


def batch(step: int) -> tuple[Tensor, list[Tensor]]:
    """Pictures that depend on their two labels, so that there is something to learn."""
    labels = [(torch.arange(BATCH) * (i + 1) + step) % count for i, count in enumerate(CLASSES)]
    shapes = pattern("shapes", CLASSES[0], SIZE, SIZE, 1)[labels[0]]
    colours = pattern("colours", CLASSES[1], 1, 1, 3)[labels[1]]
    grain = pattern(f"grain{step}", BATCH, SIZE, SIZE, 3)
    return torch.sigmoid(3 * shapes + 3 * colours + grain - 2).permute(0, 3, 1, 2), labels


def train(batch_norm: bool) -> list[list[float]]:
    """The two terms at each step, and then on one more batch outside training mode."""
    network = Network(batch_norm)
    network.losses(0)
    adam = torch.optim.Adam(network.parameters.values(), lr=LEARNING_RATE)
    terms = []
    for step in range(STEPS + 1):
        network.training = step < STEPS
        reconstruction, kl = network.losses(step)
        terms.append([round(reconstruction.item(), 8), round(kl.item(), 11)])
        adam.zero_grad()
        (reconstruction + BETA * kl).backward()
        adam.step()
    return terms


def main() -> None:
    torch.set_num_threads(1)
    members: dict[str, object] = {"pytorch": torch.__version__}
    for name, dtype in (("f32", torch.float32), ("f64", torch.float64)):
        torch.set_default_dtype(dtype)
        members[f"plain_{name}"] = train(batch_norm=False)
        members[f"batch_norm_{name}"] = train(batch_norm=True)
    lines = [f'  "{key}": {json.dumps(value)}' for key, value in members.items()]
    print("{\n" + ",\n".join(lines).replace("], [", "],\n    [") + "\n}")


if __name__ == "__main__":
    main()
