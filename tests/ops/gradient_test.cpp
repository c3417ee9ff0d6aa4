// Every op against finite differences, across dtypes, and against PyTorch.
#include <cmath>
#include <sstream>

#include "ops/op_cases.hpp"
#include "polyad/autograd.hpp"
#include "polyad/model_file.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/plain_array.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

// The values are exact in f32, so both dtypes start from the same point.
Tensors inputs_of(const OpCase& op, DType dtype) {
  Rng rng(11);
  const auto draw = [&](const Index&) -> double {
    if (op.domain == Domain::real) return static_cast<float>(rng.normal());
    return static_cast<float>(rng.uniform() + (op.domain == Domain::positive ? 0.5 : 0));
  };
  Tensors inputs;
  for (const Shape& shape : op.shapes) inputs.push_back(cast(tabulate(shape, draw), dtype));
  return inputs;
}

// The result is weighted at random: under a plain sum, misplaced gradients could cancel.
Tensor weights_for(const Tensor& result) {
  return cast(random_f64(result.shape(), 12), result.dtype());
}

Tensor run_backward(const OpCase& op, const Tensors& inputs) {
  Tensor result = op.call(inputs);
  result.backward(weights_for(result));
  return result;
}

Tensors tracked(Tensors inputs) {
  for (Tensor& input : inputs) input.set_requires_grad();
  return inputs;
}

Tensor central_differences(const OpCase& op, std::size_t which) {
  constexpr double step = 1e-6;
  Tensors inputs = inputs_of(op, DType::f64);
  const std::vector<double> weights = weights_for(op.call(inputs)).to_vector();
  const auto weighted_result = [&](std::size_t element, double value) {
    inputs[which].mutable_values<double>()[element] = value;
    const std::vector<double> result = op.call(inputs).to_vector();
    double total = 0;
    for (std::size_t i = 0; i < result.size(); ++i) total += weights[i] * result[i];
    return total;
  };
  std::vector<double> slopes = inputs[which].to_vector();
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    const double value = slopes[i];
    slopes[i] = (weighted_result(i, value + step) - weighted_result(i, value - step)) / (2 * step);
    inputs[which].mutable_values<double>()[i] = value;
  }
  return tensor(op.shapes[which], slopes);
}

const OpCase& next_case() { return op_cases[GENERATE(range(std::size_t{0}, op_cases.size()))]; }

TEST_CASE("every op's gradient matches finite differences", "[ops]") {
  ON_EACH_DEVICE;
  const OpCase& op = next_case();
  const Tensors inputs = tracked(inputs_of(op, DType::f64));
  INFO(op.name);
  run_backward(op, inputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    CAPTURE(i);
    CHECK(relative_error(inputs[i].grad(), central_differences(op, i)) < 1e-7);
    CHECK(identical(inputs[i], inputs_of(op, DType::f64)[i]));
  }
}

TEST_CASE("every op agrees in f32 and f64", "[ops]") {
  ON_EACH_DEVICE;
  const OpCase& op = next_case();
  const Tensors narrow = tracked(inputs_of(op, DType::f32));
  const Tensors wide = tracked(inputs_of(op, DType::f64));
  INFO(op.name);
  const Tensor result = run_backward(op, narrow);
  CHECK(result.dtype() == DType::f32);
  CHECK(relative_error(result, run_backward(op, wide)) < 1e-5);
  for (std::size_t i = 0; i < wide.size(); ++i) {
    CHECK(narrow[i].grad().dtype() == DType::f32);
    CHECK(relative_error(narrow[i].grad(), wide[i].grad()) < 1e-5);
  }
}

TEST_CASE("an input's gradient does not depend on which others are wanted", "[ops]") {
  ON_EACH_DEVICE;
  const OpCase& op = next_case();
  const Tensors all = tracked(inputs_of(op, DType::f64));
  INFO(op.name);
  run_backward(op, all);
  for (std::size_t wanted = 0; wanted < all.size(); ++wanted) {
    Tensors inputs = inputs_of(op, DType::f64);
    inputs[wanted].set_requires_grad();
    run_backward(op, inputs);
    CHECK(relative_error(inputs[wanted].grad(), all[wanted].grad()) < 1e-12);
    for (const Tensor& input : inputs) CHECK(input.grad().defined() == input.requires_grad());
  }
}

// The square makes the gradient that an op is given depend on the inputs too, even if it is linear.
Tensor gradients_of(const OpCase& op, const Tensors& inputs) {
  const Tensor result = op.call(inputs);
  return flat(grad(sum(square(result - 0.5) * weights_for(result)), inputs));
}

TEST_CASE("every op's second derivatives match finite differences", "[ops]") {
  ON_EACH_DEVICE;
  constexpr double step = 1e-6;
  const OpCase& op = next_case();
  INFO(op.name);
  const Tensors inputs = tracked(inputs_of(op, DType::f64));
  Tensors direction, ahead, behind;
  for (const Tensor& input : inputs) {
    direction.push_back(random_f64(input.shape(), 20 + direction.size()));
    ahead.push_back(input.detach() + step * direction.back());
    behind.push_back(input.detach() - step * direction.back());
  }
  const Tensor expected =
      (gradients_of(op, tracked(ahead)) - gradients_of(op, tracked(behind))) / (2 * step);
  const Tensor first = gradients_of(op, inputs), slope = sum(first * flat(direction));
  CHECK(relative_error(flat(grad(slope, inputs)), expected) < 1e-6);

  // backward() agrees, both through grad()'s graph and through the op's own.
  slope.backward();
  const Tensors fresh = tracked(inputs_of(op, DType::f64));
  const Tensor result = op.call(fresh);
  sum(square(result - 0.5) * weights_for(result)).backward();
  Tensors second, plain;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    second.push_back(inputs[i].grad());
    plain.push_back(fresh[i].grad());
  }
  CHECK(relative_error(flat(second), expected) < 1e-6);
  CHECK(relative_error(first, flat(plain)) < 1e-12);
}

// tools/bench/peer_cases.py wrote these, under the names of the table's rows.
TEST_CASE("values and gradients are those of PyTorch", "[ops]") {
  ON_EACH_DEVICE;
  const ModelFile file = read_model_file(source_path("tests/ops/pytorch_ops.safetensors"));
  std::size_t compared = 0;
  for (const OpCase& op : op_cases) {
    if (!file.tensors.contains(op.name)) continue;
    INFO(op.name);
    const Tensor stored = cast(file.tensor(op.name), DType::f64);
    std::int64_t position = 0;
    const auto next = [&](const Shape& shape) {
      position += shape.size();
      return reshape(slice(stored, 0, position - shape.size(), position), shape);
    };
    Tensors inputs;
    for (const Shape& shape : op.shapes) inputs.push_back(next(shape).set_requires_grad());
    const Tensor result = op.call(inputs);
    CHECK(to_string(result.shape()) == file.text(op.name));
    CHECK(relative_error(result, next(result.shape())) < 1e-6);
    result.backward(next(result.shape()));
    for (const Tensor& input : inputs)
      CHECK(relative_error(input.grad(), next(input.shape())) < 1e-6);
    CHECK(position == stored.size());
    ++compared;
  }
  CHECK(compared == file.tensors.size());
}

TEST_CASE("the table has every op that the headers declare", "[ops]") {
  std::string covered = " argmax one_hot equal not_equal < > <= >= ";  // These have no gradient.
  for (const OpCase& op : op_cases) covered += op.name.substr(0, op.name.find(' ')) + ' ';
  int declarations = 0;
  for (const char* header : {"include/polyad/ops.hpp", "include/polyad/linalg.hpp"}) {
    std::istringstream lines(file_bytes(source_path(header)));
    for (std::string line; std::getline(lines, line);) {
      const auto space = line.find(' '), bracket = line.find('(');
      if (bracket == line.npos || !(std::isupper(line[0]) || line.starts_with("std::vector")))
        continue;
      std::string name = line.substr(space + 1, bracket - space - 1);
      if (name.starts_with("operator")) name.erase(0, 8);
      CHECK_THAT(covered, ContainsSubstring(' ' + name + ' '));
      ++declarations;
    }
  }
  CHECK(declarations > 120);
}

}  // namespace
}  // namespace polyad::testing
