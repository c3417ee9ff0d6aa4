// ONNX's operators for arithmetic, reductions and rearranging.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "onnx/node.hpp"

namespace polyad::onnx {
namespace {

using In = const Node&;

std::vector<int> as_axes(const Integers& numbers) { return {numbers.begin(), numbers.end()}; }

Integers every_axis(const Tensor& x) {
  Integers axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

auto unary(Tensor (*op)(const Tensor&)) {
  return [op](In n) { return op(n[0]); };
}

auto folded(Tensor (*op)(const Tensor&, const Tensor&)) {
  return [op](In n) {
    const Tensors all = n.all();
    return std::accumulate(all.begin() + 1, all.end(), all[0], op);
  };
}

auto reduction(Tensor (*op)(const Tensor&, const Axes&, KeepAxis), bool takes_empty = false) {
  return [=](In n) {
    decline_if(n[0].size() == 0 && !takes_empty, "the extreme of nothing");
    Integers axes = n.integers("axes", {}, 1);
    if (axes.empty() && n.integer("noop_with_empty_axes") == 0) axes = every_axis(n[0]);
    return op(n[0], as_axes(axes), n.integer("keepdims", 1) == 1);
  };
}

Tensor position_of_largest(In n, const Tensor& x) {
  decline_if(n.integer("select_last_index") == 1, "the last of the ties");
  Shape kept = x.shape();
  kept[n.integer("axis")] = 1;
  const Tensor found = argmax(x, n.integer("axis"));
  return n.integer("keepdims", 1) == 1 ? reshape(found, kept) : found;
}

// ONNX holds positions within the axis, where Polyad refuses those outside.
Tensor sliced(In n) {
  const Integers starts = integers_of(n[1]), stops = integers_of(n[2]);
  const Integers axes = n.integers("axes", every_axis(n[0]), 3),
                 steps = n.integers("steps", Integers(starts.size(), 1), 4);
  Tensor x = n[0];
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const auto axis = static_cast<int>(axes[i]);
    const std::int64_t length = x.shape()[axis];
    const std::int64_t start = std::clamp(starts[i], -length, steps[i] > 0 ? length : length - 1);
    x = slice(x, axis, start, stops[i] > length || stops[i] < -length ? to_end : stops[i],
              steps[i]);
  }
  return x;
}

Tensor padded(In n) {
  const std::map<std::string, PadMode> modes{{"constant", PadMode::constant},
                                             {"reflect", PadMode::reflect},
                                             {"edge", PadMode::replicate},
                                             {"wrap", PadMode::circular}};
  const Integers margins = integers_of(n[1]), axes = n.integers("axes", every_axis(n[0]), 3);
  decline_if(std::ranges::min(margins) < 0, "negative margins");
  Tensor x = n[0];
  for (std::size_t i = 0; i < axes.size(); ++i)
    x = pad(x, axes[i], margins[i], margins[axes.size() + i],
            {modes.at(n.text("mode", "constant")), n[2].defined() ? n[2].item() : 0});
  return x;
}

Tensors parts(In n) {
  const int axis = n.integer("axis"), count = n.integer("outputs");
  Tensors found;
  std::int64_t start = 0;
  decline_if(!n[1].defined() && n[0].shape()[axis] % count != 0, "unequal chunks");
  for (int i = 0; i < count; ++i) {
    const std::int64_t length = n[1].defined() ? integers_of(n[1])[i] : 0;
    found.push_back(n[1].defined() ? slice(n[0], axis, start, start + length)
                                   : chunk(n[0], i, count, axis));
    start += length;
  }
  return found;
}

Tensor reshaped(In n) {
  Shape shape(integers_of(n[1]));
  for (int axis = 0; axis < shape.rank() && n.integer("allowzero") == 0; ++axis) {
    if (shape[axis] == 0) shape[axis] = n[0].shape()[axis];
  }
  return reshape(n[0], shape);
}

Tensor running_sum(In n) {
  const std::int64_t axis = integers_of(n[1])[0];
  const Tensor sums =
      n.integer("reverse") == 1 ? flip(cumsum(flip(n[0], axis), axis), axis) : cumsum(n[0], axis);
  return n.integer("exclusive") == 1 ? sums - n[0] : sums;
}

Tensor from_the_start(In n) {
  return remainder(n[1], static_cast<double>(n[0].shape()[n.integer("axis")]));
}

Tensor power(In n) {
  decline_if(n[1].size() != 1 || n[0].dtype() == DType::i32, "several exponents, or an i32 base");
  return pow(n[0], n[1].item());
}

Tensor general_product(In n) {
  const Tensor product =
      n.number("alpha", 1) * matmul(n.integer("transA") == 1 ? transpose(n[0]) : n[0],
                                    n.integer("transB") == 1 ? transpose(n[1]) : n[1]);
  return n[2].defined() ? product + n.number("beta", 1) * n[2] : product;
}

}  // namespace

Operators array_operators() {
  // clang-format off
  return {
    {"Add", folded(operator+)}, {"Sub", folded(operator-)}, {"Mul", folded(operator*)},
    {"Sum", folded(operator+)}, {"Max", folded(maximum)}, {"Min", folded(minimum)},
    {"Equal", folded(equal)}, {"Less", folded(operator<)}, {"Greater", folded(operator>)},
    {"LessOrEqual", folded(operator<=)}, {"GreaterOrEqual", folded(operator>=)},
    {"And", folded(operator*)}, {"Or", folded(maximum)}, {"Xor", folded(not_equal)},
    {"MatMul", folded(matmul)}, {"Gemm", general_product}, {"Pow", power},
    {"Neg", unary(operator-)}, {"Abs", unary(abs)}, {"Exp", unary(exp)}, {"Log", unary(log)},
    {"Sqrt", unary(sqrt)}, {"Sin", unary(sin)}, {"Cos", unary(cos)}, {"Tanh", unary(tanh)},
    {"Erf", unary(erf)}, {"Floor", unary(floor)}, {"Round", unary(round)}, {"Relu", unary(relu)},
    {"Sigmoid", unary(sigmoid)}, {"Softplus", unary(softplus)}, {"Swish", unary(silu)},
    {"ReduceSum", reduction(sum, true)}, {"ReduceMean", reduction(mean, true)},
    {"ReduceMax", reduction(max)}, {"ReduceMin", reduction(min)},
    {"ReduceLogSumExp", reduction(logsumexp)},
    {"Slice", sliced}, {"Pad", padded}, {"Split", parts}, {"Reshape", reshaped},
    {"CumSum", running_sum},
    {"Div", [](In n) {
       decline_if(n[0].dtype() == DType::i32, "a quotient that is truncated");
       return n[0] / n[1]; }},
    {"Mod", [](In n) {
       decline_if(n.integer("fmod") == 1, "the dividend's sign");
       return remainder(n[0], n[1]); }},
    {"Reciprocal", [](In n) { return 1 / n[0]; }},
    {"Not", [](In n) { return 1 - n[0]; }},
    {"IsNaN", [](In n) { return not_equal(n[0], n[0]); }},
    {"Where", [](In n) { return where(n[0], n[1], n[2]); }},
    {"LeakyRelu", [](In n) { return leaky_relu(n[0], n.number("alpha", 0.01)); }},
    {"Gelu", [](In n) { return n.text("approximate", "") == "tanh" ? gelu_tanh(n[0]) : gelu(n[0]); }},
    {"Clip", [](In n) {
       const double high = n[2].defined() ? n[2].item() : HUGE_VAL;
       return clamp(n[0], std::min(n[1].defined() ? n[1].item() : -HUGE_VAL, high), high); }},
    {"Softmax", [](In n) { return softmax(n[0], n.integer("axis", -1)); }},
    {"LogSoftmax", [](In n) { return log_softmax(n[0], n.integer("axis", -1)); }},
    {"ArgMax", [](In n) { return position_of_largest(n, n[0]); }},
    {"ArgMin", [](In n) { return position_of_largest(n, -n[0]); }},
    {"TopK", [](In n) {
       const double sign = n.integer("largest", 1) == 1 ? 1 : -1;
       const TopK top = topk(sign * n[0], integers_of(n[1])[0], n.integer("axis", -1));
       return Tensors{sign * top.values, top.indices}; }},
    {"Einsum", [](In n) { return einsum(n.text("equation", ""), n.all()); }},
    {"Concat", [](In n) { return concatenate(n.all(), n.integer("axis")); }},
    {"Gather", [](In n) { return gather(n[0], from_the_start(n), n.integer("axis")); }},
    {"GatherElements", [](In n) { return take_along_axis(n[0], from_the_start(n), n.integer("axis")); }},
    {"Expand", [](In n) { return broadcast_to(n[0], (n[0] + zeros(Shape(integers_of(n[1])))).shape()); }},
    {"Transpose", [](In n) {
       const Integers forwards = every_axis(n[0]);
       return permute(n[0], as_axes(n.integers("perm", {forwards.rbegin(), forwards.rend()}))); }},
  };
  // clang-format on
}

}  // namespace polyad::onnx
