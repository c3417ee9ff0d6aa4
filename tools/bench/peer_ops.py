"""PyTorch's side of the rows in tests/ops/op_cases.hpp, for peer_cases.py.

Inputs and results are in Polyad's layouts, and are permuted around each call.
"""

from collections.abc import Callable
from typing import Any

import tensorly
import torch
from torch import Tensor
from torch.nn import functional as fn

Case = tuple[list[tuple[int, ...]], Callable[..., Tensor]]
CLASS_WEIGHTS = torch.tensor([0.5, 2, 1, 3], dtype=torch.float64)


def on_pictures(op: Callable[..., Tensor], x: Tensor, *others: Any, **named: Any) -> Tensor:
    return op(x.movedim(-1, 1), *others, **named).movedim(1, -1)


def convolve(x: Tensor, weight: Tensor, *others: Any, op: Any = fn.conv2d, **named: Any) -> Tensor:
    return on_pictures(op, x, weight.permute(-1, -2, *range(weight.dim() - 2)), *others, **named)


def flat(*parts: Tensor) -> Tensor:
    return torch.cat([part.flatten() for part in parts])


def lstm(x: Tensor, w: Tensor, u: Tensor, b: Tensor, c: Tensor, h: Tensor, cell: Tensor) -> Tensor:
    return flat(
        *torch.lstm(x, (h[None], cell[None]), [w.T, u.T, b, c], True, 1, 0, True, False, True)
    )


def gru(x: Tensor, w: Tensor, u: Tensor, b: Tensor, c: Tensor, h: Tensor) -> Tensor:
    return torch.gru(x, h[None], [w.T, u.T, b, c], True, 1, 0, True, False, True)[0]


def masked_attention(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
    hidden = torch.tensor([[1, 1], [0, 0], [0, 1]]) == 0
    return fn.scaled_dot_product_attention(
        queries, keys, values, bias.masked_fill(hidden, -torch.inf)
    )


def entropy(logits: Tensor, odd_one: int, **named: Any) -> Tensor:
    targets = torch.tensor([[3, odd_one, 0], [1, 1, odd_one]])
    return fn.cross_entropy(logits.movedim(-1, 1), targets, **named)


def leading_signs(columns: Tensor) -> Tensor:
    return columns.gather(0, columns.abs().argmax(0, keepdim=True)).sign()


def svd(a: Tensor) -> Tensor:
    u, values, vt = torch.linalg.svd(a, full_matrices=False)
    return flat(u * leading_signs(u), values, vt.T * leading_signs(u))


def eigen(a: Tensor) -> Tensor:
    values, vectors = torch.linalg.eigh(a + a.T)
    return flat(values.flip(0), (vectors * leading_signs(vectors)).flip(1))


def reconstruct(method: str, first: Tensor, *factors: Tensor) -> Tensor:
    with tensorly.backend_context("pytorch"):
        return getattr(tensorly, method)((first, list(factors)))


# fmt: off
CASES: dict[str, Case] = {
    "floor_divide": ([(7,)], lambda x: x * (5 * x.detach() // -0.7)),
    "remainder": ([(2, 7), (7,)], lambda a, b: (5 * a) % b + a % -0.7),
    "floor": ([(19,)], lambda x: x * (3 * x).floor()),
    "round": ([(19,)], lambda x: x * (3 * x).round()),
    "erf": ([(19,)], torch.erf),
    "gelu": ([(19,)], lambda x: fn.gelu(2 * x)),
    "gelu_tanh": ([(19,)], lambda x: fn.gelu(2 * x, approximate="tanh")),
    "silu": ([(19,)], lambda x: fn.silu(2 * x)),
    "where": ([(3, 4), (4,)], lambda a, b: torch.where(a >= b, a * a, b)),
    "where numbers": ([(9,)], lambda x: torch.where(x <= 0, x, 2) * torch.where(x > 1, 3, x)),
    "sum axes": ([(2, 3, 4, 2)], lambda x: x.sum((0, -2))),
    "mean axes": ([(2, 3, 4, 2)], lambda x: x.mean((2, 1), keepdim=True)),
    "max axes": ([(2, 3, 4)], lambda x: x.amax((0, 2), keepdim=True)),
    "min axes": ([(2, 3, 4)], lambda x: x.amin((0, 1))),
    "logsumexp axes": ([(2, 3, 4)], lambda x: x.logsumexp((0, 2))),
    "cumsum": ([(2, 7, 3)], lambda x: x.cumsum(1)),
    "topk": ([(2, 6, 3)], lambda x: x.topk(4, 1).values),
    "slice from the end": ([(3, 7)], lambda x: x[:, -5:-1]),
    "slice stepped": ([(8, 3)], lambda x: x[1::3]),
    "slice backwards": ([(2, 8, 2)], lambda x: x[:, list(range(8))[-2:1:-2]]),
    "slice overlapping": ([(3, 6)], lambda x: x[:, :3] * x[:, 2:5] * x.flip(1)[:, ::2]),
    "flip": ([(2, 3, 4)], lambda x: x.flip(0, -1)),
    "stack": ([(2, 3), (2, 3)], lambda a, b: torch.stack([a, b, a], -2)),
    "unbind": ([(2, 3, 4)], lambda x: x.unbind(1)[0] * x.unbind(1)[2]),
    "take_along_axis": ([(2, 4)], lambda x: x.gather(1, torch.tensor([[3, 3, 0], [1, 2, 1]]))),
    "pad": ([(2, 3, 2)], lambda x: fn.pad(x, (0, 0, 2, 1, 2, 1), value=1.5)),
    "pad reflect": ([(2, 4)], lambda x: fn.pad(x, (3, 2), "reflect")),
    "pad replicate": ([(2, 4)], lambda x: fn.pad(x, (3, 2), "replicate")),
    "pad circular": ([(2, 4)], lambda x: fn.pad(x, (3, 2), "circular")),
    "einsum batches": ([(2, 3, 4), (2, 5, 4)], lambda *x: torch.einsum("bij,bkj->kbi", x)),
    "einsum three": ([(2, 3), (4, 3, 2), (2, 2)], lambda *x: torch.einsum("ni,kij,nj->nk", x)),
    "einsum diagonal": ([(3, 2, 3, 3), (2,)], lambda *x: torch.einsum("ijii,j->i", x)),
    "einsum implicit": ([(2, 1, 3, 4), (3, 4, 2)], lambda *x: torch.einsum("...kj,...ja", x)),
    "einsum outer": ([(2, 3), (4,)], lambda *x: torch.einsum("ij,k->ki", x)),
    "conv2d groups": ([(2, 4, 4, 4), (3, 2, 2, 6), (6,)],
                      lambda *x: convolve(*x, padding=1, groups=2).relu()),
    "conv2d depthwise": ([(2, 5, 6, 2), (3, 2, 1, 4), (4,)],
                         lambda *x: convolve(*x, 2, 1, (1, 2), 2).relu()),
    "conv2d dilated": ([(1, 7, 8, 2), (3, 2, 2, 3)],
                       lambda *x: convolve(*x, None, (1, 2), 1, (2, 3))),
    "conv2d end padding": ([(1, 4, 5, 2), (3, 3, 2, 2)],
                           lambda x, w: convolve(fn.pad(x, (0, 0, 2, 1, 0, 1)), w, stride=2)),
    "conv_transpose2d options": ([(1, 3, 2, 4), (2, 3, 3, 4), (6,)], lambda *x: convolve(
        *x, 2, 0, 1, 2, (3, 2), op=fn.conv_transpose2d)[:, 1:, 1:-2]),
    "conv1d causal": ([(2, 7, 4), (3, 2, 2), (2,)], lambda x, w, b: convolve(
        fn.pad(x, (0, 0, 4, 0)), w, b, dilation=2, groups=2, op=fn.conv1d)),
    "global_max_pool2d": ([(2, 3, 2, 3)],
                          lambda x: on_pictures(fn.adaptive_max_pool2d, x, 1).flatten(1)),
    "global_avg_pool2d": ([(2, 3, 2, 3)],
                          lambda x: on_pictures(fn.adaptive_avg_pool2d, x, 1).flatten(1)),
    "upsample": ([(1, 2, 3, 2)], lambda x: on_pictures(fn.interpolate, x, None, (3, 2))),
    "upsample bilinear": ([(1, 2, 3, 2)],
                          lambda x: on_pictures(fn.interpolate, x, None, 2, "bilinear")),
    "interpolate": ([(1, 5, 3, 2)], lambda x: on_pictures(fn.interpolate, x, (3, 7))),
    "interpolate aligned": ([(1, 5, 3, 2)], lambda x: on_pictures(
        fn.interpolate, x, (4, 6), None, "bilinear", True)),
    "grid_sample": ([(2, 3, 4, 2), (2, 2, 3, 2)],
                    lambda *x: on_pictures(fn.grid_sample, *x, align_corners=False)),
    "grid_sample border": ([(1, 3, 4, 2), (1, 3, 3, 2)],
                           lambda *x: on_pictures(fn.grid_sample, *x, "bilinear", "border", True)),
    "grid_sample reflect": ([(1, 3, 4, 2), (1, 3, 3, 2)], lambda x, grid: on_pictures(
        fn.grid_sample, x, 3 * grid, "bilinear", "reflection", False)),
    "grid_sample nearest": ([(1, 3, 4, 2)], lambda x: on_pictures(
        fn.grid_sample, x, x.reshape(1, 4, 3, 2), "nearest", "zeros", False)),
    "layer_norm": ([(2, 3, 5), (5,), (5,)], lambda x, *p: fn.layer_norm(x, (5,), *p)),
    "layer_norm two axes": ([(2, 3, 4), (3, 4)], lambda x, s: fn.layer_norm(x, (3, 4), s, eps=0.1)),
    "rms_norm": ([(2, 3, 5), (5,)], lambda x, scale: fn.rms_norm(x, (5,), scale, 0.01)),
    "group_norm": ([(2, 2, 3, 6), (6,), (6,)], lambda x, *p: on_pictures(fn.group_norm, x, 2, *p)),
    "attention": ([(2, 3, 4), (2, 5, 4), (2, 5, 2)], fn.scaled_dot_product_attention),
    "attention causal": ([(2, 2, 3, 2), (2, 1, 3, 2), (2, 1, 3, 2)],
                         lambda *x: fn.scaled_dot_product_attention(*x, is_causal=True, scale=0.3)),
    "attention masked": ([(2, 3, 2), (2, 2, 2), (2, 2, 3), (3, 2)], masked_attention),
    "lstm": ([(2, 3, 3), (3, 8), (2, 8), (8,), (8,), (2, 2), (2, 2)], lstm),
    "gru": ([(2, 3, 3), (3, 6), (2, 6), (6,), (6,), (2, 2)], gru),
    "squared_error terms": ([(3, 4), (3, 4)], lambda *x: fn.mse_loss(*x, reduction="none")),
    "bce_with_logits terms": ([(3, 4), (3, 4)], lambda x, y: fn.binary_cross_entropy_with_logits(
        x, y.sigmoid(), reduction="none")),
    "cross_entropy sequences": ([(2, 3, 4)], lambda x: entropy(x, 1)),
    "cross_entropy weighted": ([(2, 3, 4)], lambda x: entropy(
        x, -100, weight=CLASS_WEIGHTS, label_smoothing=0.1)),
    "cross_entropy terms": ([(2, 3, 4)], lambda x: entropy(x, 2, reduction="none", ignore_index=2)),
    "cross_entropy weighted probabilities": ([(3, 4), (3, 4)], lambda x, y: fn.cross_entropy(
        x, y.softmax(-1), CLASS_WEIGHTS, label_smoothing=0.2)),
    "svd tall": ([(5, 3)], svd),
    "svd wide": ([(2, 4)], svd),
    "symmetric_eigen": ([(3, 3)], eigen),
    "cholesky": ([(3, 6)], lambda x: torch.linalg.cholesky(x @ x.T)),
    "pseudo_inverse": ([(3, 5)], torch.linalg.pinv),
    "least_squares": ([(6, 3), (6, 2)], lambda *x: torch.linalg.lstsq(*x).solution),
    "reconstruct cp": ([(2,), (3, 2), (4, 2), (2, 2)], lambda *x: reconstruct("cp_to_tensor", *x)),
    "reconstruct tucker": ([(2, 3, 1), (3, 2), (4, 3), (2, 1)],
                           lambda *x: reconstruct("tucker_to_tensor", *x)),
}
# fmt: on
