"""PyTorch's side of the VAE's benchmarks. Prints one JSON object.

Each job runs in every mode asked for, and the fastest mode is the one reported.
"""

import argparse
import json
import resource
import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

ATTRIBUTE_SIZES = (10, 3)
RANK = 4
SLOPE = 0.2
WARM_UP = 3

Job = Callable[[], object]


def stage_widths(options: argparse.Namespace) -> list[tuple[int, int]]:
    """Return the channels on either side of each stride-2 stage, down to 4x4 pixels."""
    stages = [(options.channels, options.width)]
    while options.size >> len(stages) > 4:
        stages.append((stages[-1][1], 2 * stages[-1][1]))
    return stages


def activation(channels: int, batch_norm: bool) -> list[nn.Module]:
    return [*([nn.BatchNorm2d(channels)] if batch_norm else []), nn.LeakyReLU(SLOPE, inplace=True)]


def build_encoder(options: argparse.Namespace) -> nn.Sequential:
    net = nn.Sequential()
    stages = stage_widths(options)
    for number, (narrow, wide) in enumerate(stages):
        net.append(nn.Conv2d(narrow, wide, kernel_size=4, stride=2, padding=1))
        net.extend(activation(wide, options.batch_norm and number > 0))
    net.extend([nn.Conv2d(stages[-1][1], 2 * options.latent, kernel_size=4), nn.Flatten()])
    return net


def build_decoder(options: argparse.Namespace) -> nn.Sequential:
    stages = stage_widths(options)
    net = nn.Sequential(
        nn.Unflatten(1, (options.latent, 1, 1)),
        nn.ConvTranspose2d(options.latent, stages[-1][1], kernel_size=4),
    )
    for narrow, wide in reversed(stages):
        net.extend(activation(wide, options.batch_norm))
        net.append(nn.ConvTranspose2d(wide, narrow, kernel_size=4, stride=2, padding=1))
    return net


def embeddings(width: int) -> nn.ModuleList:
    return nn.ModuleList(nn.Embedding(size, width) for size in ATTRIBUTE_SIZES)


def look_up(tables: nn.ModuleList, labels: list[Tensor]) -> list[Tensor]:
    return [table(label) for table, label in zip(tables, labels, strict=True)]


class VaeLoss(nn.Module):
    """MLC-VAE with a Tucker prior over two attributes."""

    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__()
        self.encoder = build_encoder(options)
        self.decoder = build_decoder(options)
        self.label_offsets = embeddings(2 * options.latent)
        self.effects = embeddings(options.latent)
        self.factors = embeddings(RANK)
        self.core = nn.Parameter(0.3 * torch.randn(RANK * RANK, RANK))
        self.output = nn.Parameter(0.3 * torch.randn(RANK, options.latent))
        self.classifier = nn.Linear(options.latent, sum(ATTRIBUTE_SIZES))

    def forward(self, pictures: Tensor, labels: list[Tensor]) -> Tensor:
        posterior = self.encoder(pictures) + sum(look_up(self.label_offsets, labels))
        mean, log_var = posterior.tensor_split(2, dim=1)
        latent = torch.addcmul(mean, torch.randn_like(mean), torch.exp(log_var / 2))
        first, second = look_up(self.factors, labels)
        interaction = (first.unsqueeze(2) * second.unsqueeze(1)).flatten(1) @ self.core
        prior_mean = sum(look_up(self.effects, labels)) + interaction @ self.output
        divergence = torch.sum((mean - prior_mean).square() + log_var.expm1() - log_var) / 2
        reconstruction = functional.binary_cross_entropy_with_logits(
            self.decoder(latent), pictures, reduction="sum"
        )
        guesses = self.classifier(latent).split(ATTRIBUTE_SIZES, dim=1)
        label_loss = sum(map(functional.cross_entropy, guesses, labels))
        return (reconstruction + divergence) / pictures.shape[0] + label_loss


def prepare(module: nn.Module, mode: str) -> Callable[..., Tensor]:
    if mode != "eager":
        module.to(memory_format=torch.channels_last)
    prepared: Callable[..., Tensor] = torch.compile(module) if mode == "compiled" else module
    return prepared


def training_job(options: argparse.Namespace, mode: str) -> Job:
    model = VaeLoss(options)
    inputs = torch.rand(options.batch, options.channels, options.size, options.size)
    if mode != "eager":
        inputs = inputs.contiguous(memory_format=torch.channels_last)
    labels = [torch.randint(size, (options.batch,)) for size in ATTRIBUTE_SIZES]
    loss = prepare(model.to(options.device), mode)
    if options.device == "cuda":
        inputs = inputs.pin_memory()
    adam = torch.optim.Adam(model.parameters(), lr=5e-4, fused=True)

    def step() -> None:
        batch = inputs.to(options.device, non_blocking=True)
        loss(batch, [label.to(options.device, non_blocking=True) for label in labels]).backward()
        adam.step()
        adam.zero_grad()

    return step


def sampling_job(options: argparse.Namespace, mode: str) -> Job:
    decoder = prepare(build_decoder(options).eval().to(options.device), mode)
    prior_mean = torch.randn(options.latent, device=options.device)

    def sample() -> Tensor:
        with torch.inference_mode():
            noise = torch.randn(options.batch, options.latent, device=options.device)
            return decoder(prior_mean + noise).sigmoid_().mul_(255).to(torch.uint8).cpu()

    return sample


def median_ms(job: Job, runs: int, device: str) -> float:
    seconds = []
    for _ in range(WARM_UP + runs):
        began = time.perf_counter()
        job()
        if device == "cuda":
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - began)
    return 1000 * statistics.median(seconds[WARM_UP:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["step", "sample"])
    parser.add_argument("--size", type=int, default=32)
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--latent", type=int, default=32)
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--channels", type=int, default=3)
    parser.add_argument("--batch-norm", action="store_true")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--modes", default="eager,channels_last", help="also: compiled")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--tf32", action="store_true", help="let a GPU round its products' inputs")
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = options.tf32
    torch.set_num_threads(options.threads)
    make_job = sampling_job if options.job == "sample" else training_job
    times = {
        mode: median_ms(make_job(options, mode), options.steps, options.device)
        for mode in options.modes.split(",")
    }
    key = "sample_ms" if options.job == "sample" else "step_ms"
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({key: min(times.values()), "modes": times, "peak_mib": peak_mib}))


if __name__ == "__main__":
    main()
