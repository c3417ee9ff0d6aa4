"""Records what PyTorch and TensorLy give on small random cases, for the tests to compare with.

python tools/bench/peer_cases.py tests
"""

import sys
from pathlib import Path

import numpy as np
import tensorly
import torch
from safetensors.torch import save_file
from tensorly import decomposition
from torch import Tensor, nn

from peer_ops import CASES, flat

Tensors = dict[str, Tensor]


def save(tensors: Tensors, path: Path, shapes: dict[str, str] | None = None) -> None:
    versions = {"pytorch": torch.__version__, "tensorly": tensorly.__version__}
    packed = {name: values.detach().contiguous().clone() for name, values in tensors.items()}
    save_file(packed, path, versions | (shapes or {}))


def save_ops(path: Path) -> None:
    """Each case is one vector: the inputs, the result, its gradient, and those of the inputs."""
    tensors, shapes = {}, {}
    for name, (input_shapes, call) in CASES.items():
        inputs = [torch.randn(shape).double().requires_grad_() for shape in input_shapes]
        result = call(*inputs)
        gradient = torch.randn(result.shape).double()
        gradients = torch.autograd.grad(result, inputs, gradient)
        tensors[name] = flat(*inputs, result, gradient, *gradients).float()
        shapes[name] = str(list(result.shape))
    save(tensors, path, shapes)


def networks() -> Tensors:
    """Each has its state under NAME.state, and its x and y with the channels last."""
    tensors = {}

    def keep(name: str, module: nn.Module, **arrays: Tensor) -> None:
        tensors.update({f"{name}.state.{key}": value for key, value in module.state_dict().items()})
        tensors.update({f"{name}.{key}": value for key, value in arrays.items()})

    def scrambled(module: nn.Module) -> nn.Module:
        for key, value in module.state_dict().items():
            if value.is_floating_point():
                value.uniform_(0.5 if key.endswith("running_var") else -0.8, 0.8)
        return module.eval()

    def keep_chain(name: str, shape: tuple[int, ...], *layers: nn.Module) -> None:
        chain, x = scrambled(nn.Sequential(*layers)), torch.randn(shape)
        keep(name, chain, x=x.movedim(1, -1), y=chain(x).movedim(1, -1))

    keep_chain(
        "classifier", (2, 2, 6, 4),
        nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.Conv2d(4, 2, 1, groups=2),
        nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(), nn.Linear(12, 5), nn.ReLU(), nn.Linear(5, 5),
        nn.LayerNorm(5), nn.RMSNorm(5),
    )  # fmt: skip
    keep_chain(
        "decoder", (2, 3),
        nn.Linear(3, 24), nn.BatchNorm1d(24), nn.Unflatten(1, (4, 2, 3)),
        nn.ConvTranspose2d(4, 4, 3, 2, groups=2), nn.GroupNorm(2, 4), nn.Upsample(scale_factor=2),
    )  # fmt: skip
    keep_chain("line", (2, 3, 8), nn.Conv1d(3, 3, 3, stride=2, padding=2, dilation=2))

    x, context = torch.randn(2, 3, 4), torch.randn(2, 5, 4)
    hidden, cell = torch.randn(2, 4, 2, 3)
    lstm = scrambled(nn.LSTM(4, 3, 2, batch_first=True, bidirectional=True))
    y, last = lstm(x, (hidden, cell))
    keep("lstm", lstm, x=x, hidden=hidden, cell=cell, y=y, last=torch.stack(last))
    gru = scrambled(nn.GRU(4, 3, 2, batch_first=True, bias=False))
    keep("gru", gru, x=x, y=gru(x)[0])
    heads = scrambled(nn.MultiheadAttention(4, 2, batch_first=True))
    seen = torch.tensor([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]])
    later = torch.ones(3, 3).triu(1).bool()
    across = heads(x, context, context, key_padding_mask=seen == 0)[0]
    y = heads(x, x, x, attn_mask=later)[0]
    keep("attention", heads, x=x, context=context, seen=seen, y=y, across=across)
    return tensors


def decompositions() -> Tensors:
    """One noisy tensor, and the reconstruction from each method once it has converged."""
    rng = np.random.default_rng(0)
    factors = [rng.random((side, 3)) ** 3 for side in (7, 6, 5)]
    x = tensorly.cp_to_tensor((np.ones(3), factors)) + 0.01 * rng.random((7, 6, 5))
    known = rng.random(x.shape) < 0.8
    options = {"n_iter_max": 20000, "tol": 1e-15, "random_state": 0}
    ranks = [3, 2, 2]
    results = {
        "cp": decomposition.parafac(x, 3, **options),
        "non_negative": decomposition.non_negative_parafac_hals(x, 3, **options),
        "cp_missing": decomposition.parafac(x * known, 3, mask=known, **options),
        "hosvd": decomposition.tucker(x, ranks, n_iter_max=0),
        "tucker": decomposition.tucker(x, ranks, **options),
        "tucker_missing": decomposition.tucker(x * known, ranks, mask=known, **options),
    }
    arrays = {name: result.to_tensor() for name, result in results.items()}
    arrays |= {"x": x, "x_missing": np.where(known, x, np.nan), "unfolded": tensorly.unfold(x, 1)}
    return {name: torch.from_numpy(values) for name, values in arrays.items()}


def main() -> None:
    tests = Path(sys.argv[1])
    torch.manual_seed(0)
    save_ops(tests / "ops/pytorch_ops.safetensors")
    save(networks(), tests / "nn/pytorch_layers.safetensors")
    save(decompositions(), tests / "decompose/tensorly.safetensors")


if __name__ == "__main__":
    main()
