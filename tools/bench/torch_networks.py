"""PyTorch's side of networks.cpp and engine_bench.cpp. Prints each job's name and milliseconds.

A job on pictures runs in both memory layouts, and the faster one is reported.
"""

import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional

from torch_peer import Job, median_ms

Layout: TypeAlias = torch.memory_format


class Residual(nn.Module):
    def __init__(self, branch: list[nn.Module], shortcut: Iterable[nn.Module] = ()) -> None:
        super().__init__()
        self.branch = nn.Sequential(*branch)
        self.shortcut = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x) + self.shortcut(x)


def normed(
    before: int, after: int, kernel: int, stride: int = 1, groups: int = 1
) -> list[nn.Module]:
    layer = nn.Conv2d(before, after, kernel, stride, kernel // 2, groups=groups, bias=False)
    return [layer, nn.BatchNorm2d(after)]


def residual_stages(width: int, widths: list[int]) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for after in widths:
        stride = after // width
        branch = [*normed(width, after, 3, stride), nn.ReLU(True), *normed(after, after, 3)]
        layers += [
            Residual(branch, normed(width, after, 1, 2) if stride > 1 else []),
            nn.ReLU(True),
        ]
        width = after
    return layers


def head(width: int, classes: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, classes)]


def pictures(layout: Layout, *shape: int) -> Tensor:
    return torch.randn(shape).contiguous(memory_format=layout)


def training(optimizer: torch.optim.Optimizer, loss: Callable[[], Tensor], limit: float = 0) -> Job:
    def step() -> None:
        loss().backward()
        if limit > 0:
            nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], limit)
        optimizer.step()
        optimizer.zero_grad()

    return step


def adam(net: nn.Module) -> torch.optim.Optimizer:
    return torch.optim.Adam(net.parameters(), fused=True)


def sgd(net: nn.Module) -> torch.optim.Optimizer:
    return torch.optim.SGD(net.parameters(), 0.01, 0.9, fused=True)


def classifying(
    layers: list[nn.Module],
    x: Tensor,
    layout: Layout,
    optimizer: Callable[[nn.Module], torch.optim.Optimizer],
) -> Job:
    net = nn.Sequential(*layers).to(memory_format=layout)
    classes = torch.randint(10, (len(x),))
    return training(optimizer(net), lambda: functional.cross_entropy(net(x), classes))


def cnn(layout: Layout) -> Job:
    layers: list[nn.Module] = []
    for before, after in ((3, 32), (32, 64), (64, 128)):
        layers += [nn.Conv2d(before, after, 3, padding=1), nn.ReLU(True), nn.MaxPool2d(2)]
    layers += [nn.Flatten(), nn.Linear(4 * 4 * 128, 10)]
    return classifying(layers, pictures(layout, 128, 3, 32, 32), layout, adam)


def mlp() -> Job:
    layers = [nn.Linear(784, 512), nn.ReLU(True), nn.Linear(512, 512), nn.ReLU(True)]
    x = torch.rand(128, 784)
    return classifying([*layers, nn.Linear(512, 10)], x, torch.contiguous_format, adam)


def resnet20(layout: Layout) -> Job:
    stages = residual_stages(16, [16] * 3 + [32] * 3 + [64] * 3)
    layers = [*normed(3, 16, 3), nn.ReLU(True), *stages, *head(64, 10)]
    return classifying(layers, pictures(layout, 32, 3, 32, 32), layout, sgd)


def resnet18(layout: Layout) -> Job:
    stem = [*normed(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    stages = residual_stages(64, [64, 64, 128, 128, 256, 256, 512, 512])
    net = nn.Sequential(*stem, *stages, *head(512, 1000)).eval().to(memory_format=layout)
    return partial(torch.inference_mode()(net), pictures(layout, 1, 3, 224, 224))


def mobilenet(layout: Layout) -> Job:
    layers = [*normed(3, 32, 3, 2), nn.ReLU6()]
    for _ in range(3):
        wide = [*normed(32, 192, 1), nn.ReLU6(), *normed(192, 192, 3, groups=192), nn.ReLU6()]
        layers.append(Residual([*wide, *normed(192, 32, 1)]))
    return classifying([*layers, *head(32, 10)], pictures(layout, 16, 3, 32, 32), layout, sgd)


def unet(layout: Layout) -> Job:
    def stage(before: int, after: int) -> list[nn.Module]:
        layer = nn.Conv2d(before, after, 3, padding=1, bias=False)
        return [layer, nn.GroupNorm(8, after), nn.SiLU()]

    widths = ((3, 16), (16, 32), (32, 64), (96, 32), (48, 16))
    net = nn.ModuleList(nn.Sequential(*stage(a, b), *stage(b, b)) for a, b in widths)
    net.append(nn.Conv2d(16, 3, 1, bias=False)).to(memory_format=layout)
    x, y = pictures(layout, 8, 3, 64, 64), pictures(layout, 8, 3, 64, 64)

    def loss() -> Tensor:
        levels = [net[0](x)]
        for level in (1, 2):
            levels.append(net[level](functional.max_pool2d(levels[-1], 2)))
        risen = levels.pop()
        for level in (3, 4):
            doubled = functional.interpolate(risen, scale_factor=2)
            risen = net[level](torch.cat([doubled, levels.pop()], 1))
        return functional.mse_loss(net[5](risen), y)

    return training(adam(net), loss)


class CausalAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.before = nn.Linear(width, 3 * width)
        self.after = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        parts = self.before(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(*parts, is_causal=True)
        return self.after(mixed.transpose(1, 2).flatten(2))


def gpt() -> Job:
    width, words = 128, 256
    body = nn.Sequential()
    for _ in range(4):
        body.append(Residual([nn.LayerNorm(width), CausalAttention(width, 4)]))
        widened = [nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU("tanh")]
        body.append(Residual([*widened, nn.Linear(4 * width, width)]))
    body.extend([nn.LayerNorm(width), nn.Linear(width, words)])
    tokens, places = nn.Embedding(words, width), nn.Embedding(128, width)
    x, y = torch.randint(words, (8, 128)), torch.randint(words, (8 * 128,))

    def loss() -> Tensor:
        return functional.cross_entropy(body(tokens(x) + places.weight).flatten(0, 1), y)

    return training(adam(nn.ModuleList([body, tokens, places])), loss, limit=0.25)


def lstm(length: int, is_loop: bool) -> Job:
    width, words = 128, 64
    tokens, out = nn.Embedding(words, width), nn.Linear(width, words)
    layer = nn.LSTM(width, width)
    x, y = torch.randint(words, (length, 32)), torch.randint(words, (length * 32,))

    def by_hand(inputs: Tensor) -> Tensor:
        hidden = cell = torch.zeros(32, width)
        outputs = []
        for step in inputs:
            gates = functional.linear(step, layer.weight_ih_l0, layer.bias_ih_l0)
            gates = gates + functional.linear(hidden, layer.weight_hh_l0, layer.bias_hh_l0)
            admit, forget, candidate, output = gates.split(width, 1)
            cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
            hidden = output.sigmoid() * cell.tanh()
            outputs.append(hidden)
        return torch.stack(outputs)

    def loss() -> Tensor:
        states = by_hand(tokens(x)) if is_loop else layer(tokens(x))[0]
        return functional.cross_entropy(out(states).flatten(0, 1), y)

    return training(adam(nn.ModuleList([tokens, layer, out])), loss)


def with_backward(function: Callable[..., Tensor], *inputs: Tensor) -> Job:
    leaves = [x.requires_grad_() for x in inputs]
    gradient = torch.randn_like(function(*leaves))
    return lambda: torch.autograd.grad(function(*leaves), leaves, gradient)


def convolving(channels: int, layout: Layout, **options: int) -> Job:
    x, weight = pictures(layout, 8, 128, 32, 32), pictures(layout, 128, channels, 3, 3)
    return with_backward(partial(functional.conv2d, **options), x, weight)


def transposed_convolution(layout: Layout) -> Job:
    x, weight = pictures(layout, 1, 32, 256, 256), pictures(layout, 32, 16, 4, 4)
    return partial(functional.conv_transpose2d, x, weight, stride=2, padding=1)


ON_PICTURES: dict[str, Callable[[Layout], Job]] = {
    "cnn": cnn,
    "resnet20": resnet20,
    "resnet18": resnet18,
    "mobilenet": mobilenet,
    "unet": unet,
    "grouped": partial(convolving, 4, padding=1, groups=32),
    "dilated": partial(convolving, 128, padding=2, dilation=2),
    "transposed-convolution": transposed_convolution,
}
BLOCK = (8, 32, 32, 128)
OTHERS: dict[str, Callable[[], Job]] = {
    "mlp": mlp,
    "gpt": gpt,
    "lstm100": partial(lstm, 100, False),
    "lstm400": partial(lstm, 400, False),
    "loop-lstm100": partial(lstm, 100, True),
    "loop-lstm400": partial(lstm, 400, True),
    "transposed-product": lambda: partial(torch.mm, torch.randn(8, 256), torch.randn(50257, 256).T),
    "short-axis": lambda: partial(torch.sub, torch.randn(8, 4096, 8, 2), torch.randn(8, 1, 8, 1)),
    "sin": lambda: torch.randn(1024, 1024).sin,
    "gelu": lambda: with_backward(functional.gelu, torch.randn(1024, 1024)),
    "randn": lambda: partial(torch.randn, 1024, 1024),
    "permute": lambda: torch.randn(BLOCK).permute(0, 3, 1, 2).contiguous,
    "concatenate": lambda: partial(torch.cat, [torch.randn(BLOCK), torch.randn(BLOCK)], -1),
    "gather": lambda: with_backward(
        partial(functional.embedding, torch.randint(1024, (4096,))), torch.randn(1024, 256)
    ),
    "max": lambda: partial(torch.randn(BLOCK).amax, 1),
}


def main() -> None:
    for name in sys.argv[1:]:
        layouts = (torch.contiguous_format, torch.channels_last)
        jobs = map(ON_PICTURES[name], layouts) if name in ON_PICTURES else [OTHERS[name]()]
        runs = 50 if name == "mlp" else 5
        print(f"{name} {min(median_ms(job, runs, 'cpu') for job in jobs):.4f} ms")


if __name__ == "__main__":
    main()
