// Matrix products.
#include "ops/support.hpp"

namespace polyad {
namespace {

enum class Transpose { neither, left, right };

// a [batch, rows, depth] times b [batch, depth, columns], either stored transposed if asked.
Tensor product(const Tensor& a, const Tensor& b, Transpose transpose) {
  const bool left = transpose == Transpose::left;
  const bool right = transpose == Transpose::right;
  const Index rows = a.shape()[left ? 2 : 1];
  const Index depth = a.shape()[left ? 1 : 2];
  const Index columns = b.shape()[right ? 1 : 2];
  Tensor result = empty({a.shape()[0], rows, columns}, a.dtype());
  backend().gemm({a.dtype(),
                  rows,
                  columns,
                  depth,
                  {raw(a), a.shape()[2], left},
                  {raw(b), b.shape()[2], right},
                  raw(result),
                  columns},
                 {a.shape()[0], rows * depth, depth * columns, rows * columns});
  return result;
}

// Keeps, of each factor of a product, what the other's gradient needs.
class SavedFactors {
 public:
  SavedFactors(const Tensor& a, const Tensor& b)
      : a_(b.requires_grad() ? Saved(a) : Saved()), b_(a.requires_grad() ? Saved(b) : Saved()) {}

  void backward(const Tensor& grad, InputGradients& inputs) const {
    if (inputs.wanted(0)) inputs.add(0, product(grad, *b_, Transpose::right));
    if (inputs.wanted(1)) inputs.add(1, product(*a_, grad, Transpose::left));
  }

 private:
  Saved a_, b_;
};

Tensor batched_product(const Tensor& a, const Tensor& b) {
  return record("matmul", product(a, b, Transpose::neither), {a, b},
                [factors = SavedFactors(a, b)](const Tensor& grad, InputGradients& inputs) {
                  factors.backward(grad, inputs);
                });
}

// With one matrix on the right, the rows of a whole batch make a single, larger product.
Tensor stacked_rows(const Tensor& x) { return reshape(x, {1, as_channels(x).rows, x.shape()[-1]}); }

Tensor spread_over(const Shape& batch, const Tensor& x) {
  const Shape matrix = sub_shape(x.shape(), x.rank() - 2, x.rank());
  const Shape whole = joined(batch, matrix);
  return reshape(x.size() == whole.size() ? x : broadcast_to(x, whole),
                 joined({batch.size()}, matrix));
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  require_real("matmul", {a, b});
  require(a.rank() > 0 && b.rank() > 0 && a.shape()[-1] == b.shape()[b.rank() > 1 ? -2 : 0],
          "matmul: shapes ", a.shape(), " and ", b.shape(), " do not multiply");
  if (b.rank() <= 2) {
    const Shape columns = sub_shape(b.shape(), 1, b.rank());
    const Tensor result =
        batched_product(stacked_rows(a), reshape(b, {1, b.shape()[0], columns.size()}));
    return reshape(result, joined(sub_shape(a.shape(), 0, a.rank() - 1), columns));
  }
  // A lone matrix on the left is moved to the right, rather than copied for each of the batch.
  if (a.rank() == 1) return matmul(transpose(b), a);
  if (a.rank() == 2) return transpose(matmul(transpose(b), transpose(a)));
  const std::optional<Shape> common =
      common_shape(sub_shape(a.shape(), 0, a.rank() - 2), sub_shape(b.shape(), 0, b.rank() - 2));
  require(common.has_value(), "matmul: the batch axes of shapes ", a.shape(), " and ", b.shape(),
          " do not broadcast");
  const Shape& batch = *common;
  const Shape matrix{a.shape()[-2], b.shape()[-1]};
  return reshape(batched_product(spread_over(batch, a), spread_over(batch, b)),
                 joined(batch, matrix));
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias, Activation activation) {
  require_real("linear", {x, weight}, bias);
  require(x.rank() > 0 && weight.rank() == 2 && x.shape()[-1] == weight.shape()[0],
          "linear: input ", x.shape(), " does not fit weight ", weight.shape(),
          ", which is [in, out]");
  const Tensor rows = stacked_rows(x);
  const Tensor matrix = stacked_rows(weight);
  const Tensor result = product(rows, matrix, Transpose::neither);
  const FusedEnding ending("linear", bias, activation, result);
  backend().apply_epilogue(as_channels(result), ending.epilogue(), raw(result));
  const Tensor y = record(
      "linear", result, {rows, matrix, bias},
      [ending, factors = SavedFactors(rows, matrix)](const Tensor& grad, InputGradients& inputs) {
        factors.backward(ending.backward(grad, inputs), inputs);
      });
  return reshape(y, with_extent(x.shape(), -1, weight.shape()[1]));
}

}  // namespace polyad
