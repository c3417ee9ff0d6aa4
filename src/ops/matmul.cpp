// Matrix products. For y = a b, with ' for the transpose and d for the gradient of the loss:
//
//   da = dy b'          db = a' dy
#include "ops/support.hpp"

namespace polyad {
namespace {

enum class Transpose { neither, left, right };

// A factor [batch, rows, columns] for the kernel. If it is a transpose that has yet to be made, the
// kernel reads the original the other way round.
struct Factor {
  Factor(const Tensor& x, bool is_transposed) : original(x) {
    const bool is_deferred = original.values().defined();
    const Tensor& stored = is_deferred ? original.values() : x;
    view = {raw(stored), stored.shape()[2], is_transposed != is_deferred};
  }
  StoredTranspose original;
  MatrixView view{};
};

// a [batch, rows, depth] times b [batch, depth, columns], either stored transposed if asked. If
// `total` is defined, the product is added to that.
Tensor product(const Tensor& a, const Tensor& b, Transpose transpose, const Tensor& total = {}) {
  const bool left = transpose == Transpose::left;
  const bool right = transpose == Transpose::right;
  const Index rows = a.shape()[left ? 2 : 1];
  const Index depth = a.shape()[left ? 1 : 2];
  const Index columns = b.shape()[right ? 1 : 2];
  Tensor result = total.defined() ? total : empty({a.shape()[0], rows, columns}, a.dtype());
  void* const target = raw_for_update(result);
  const Factor first(a, left), second(b, right);
  backend().gemm(
      {a.dtype(), rows, columns, depth, first.view, second.view, target, columns, total.defined()},
      {a.shape()[0], rows * depth, depth * columns, rows * columns});
  count_flops(2, result.size(), depth);
  return result;
}

// The same as an op, so that a product's gradients have gradients too.
Tensor recorded_product(const Tensor& a, const Tensor& b, Transpose transpose) {
  return record_differentiable(
      "matmul", product(a, b, transpose), {a, b},
      [transpose, a = Saved(a), b = Saved(b)](const Tensor& grad, InputGradients& inputs) {
        const bool left = transpose == Transpose::left, right = transpose == Transpose::right;
        if (inputs.wanted(0)) {
          inputs.add(
              0, left ? recorded_product(*b, grad, Transpose::right)
                      : recorded_product(grad, *b, right ? Transpose::neither : Transpose::right));
        }
        if (inputs.wanted(1)) {
          inputs.add(
              1, right ? recorded_product(grad, *a, Transpose::left)
                       : recorded_product(*a, grad, left ? Transpose::neither : Transpose::left));
        }
      });
}

// The gradient of a product. Its factors are seen as stacks of matrices, [batch, rows, columns].
class Factors {
 public:
  // A factor is saved only if the other one needs a gradient.
  Factors(const Tensor& a, const Tensor& b, const Shape& a_stack, const Shape& b_stack)
      : a_shape_(a.shape()),
        b_shape_(b.shape()),
        a_stack_(a_stack),
        b_stack_(b_stack),
        a_(saved_if(b.requires_grad(), a)),
        b_(saved_if(a.requires_grad(), b)),
        b_is_transpose_(b.requires_grad() && StoredTranspose(b).values().defined()) {}

  void backward(const Tensor& grad, InputGradients& inputs) const {
    const Tensor dy = reshape(grad, with_extent(a_stack_, 2, b_stack_[2]));
    if (inputs.wanted(0)) {
      const Tensor da = recorded_product(dy, reshape(*b_, b_stack_), Transpose::right);
      inputs.add(0, reshape(da, a_shape_));
    }
    if (!inputs.wanted(1)) return;
    const Tensor a = reshape(*a_, a_stack_);
    // A weight that serves each step of a loop gets its gradients added up in place.
    if (Tensor total = inputs.take(1); total.defined()) {
      product(a, dy, Transpose::left, total);
      return inputs.add(1, std::move(total));
    }
    const Tensor db = b_is_transpose_ ? transpose(recorded_product(dy, a, Transpose::left))
                                      : recorded_product(a, dy, Transpose::left);
    inputs.add(1, reshape(db, b_shape_));
  }

 private:
  Shape a_shape_, b_shape_, a_stack_, b_stack_;
  Saved a_, b_;
  bool b_is_transpose_;
};

Tensor stacked_product(const Tensor& a, const Tensor& b, const Shape& a_stack, const Shape& b_stack,
                       const Shape& shape) {
  const Tensor result = product(alias(a, a_stack), alias(b, b_stack), Transpose::neither);
  return record_differentiable(
      "matmul", alias(result, shape), {a, b},
      [factors = Factors(a, b, a_stack, b_stack)](const Tensor& grad, InputGradients& inputs) {
        factors.backward(grad, inputs);
      });
}

// With one matrix on the right, the rows of a whole batch make a single, larger product.
Shape stacked_rows(const Tensor& x) { return {1, as_channels(x).rows, x.shape()[-1]}; }

// Broadcasts the leading axes of a stack of matrices to `batch`.
Tensor spread_over(const Shape& batch, const Tensor& x) {
  const Shape whole = joined(batch, sub_shape(x.shape(), x.rank() - 2, x.rank()));
  return x.size() == whole.size() ? x : broadcast_to(x, whole);
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  const OpScope scope("matmul");
  require_real("matmul", {a, b});
  require(a.rank() > 0 && b.rank() > 0 && a.shape()[-1] == b.shape()[b.rank() > 1 ? -2 : 0],
          "matmul: shapes ", a.shape(), " and ", b.shape(), " do not multiply");
  if (b.rank() <= 2) {
    const Shape columns = sub_shape(b.shape(), 1, b.rank());
    return stacked_product(a, b, stacked_rows(a), {1, b.shape()[0], columns.size()},
                           joined(sub_shape(a.shape(), 0, a.rank() - 1), columns));
  }
  // A lone matrix on the left is moved to the right, rather than copied for each of the batch.
  if (a.rank() == 1) return matmul(transpose(b), a);
  if (a.rank() == 2) return transpose(matmul(transpose(b), transpose(a)));
  const std::optional<Shape> common =
      common_shape(sub_shape(a.shape(), 0, a.rank() - 2), sub_shape(b.shape(), 0, b.rank() - 2));
  require(common.has_value(), "matmul: the batch axes of shapes ", a.shape(), " and ", b.shape(),
          " do not broadcast");
  const Shape& batch = *common;
  const Index rows = a.shape()[-2], depth = a.shape()[-1], columns = b.shape()[-1];
  return stacked_product(spread_over(batch, a), spread_over(batch, b), {batch.size(), rows, depth},
                         {batch.size(), depth, columns}, joined(batch, {rows, columns}));
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias, Activation activation) {
  const OpScope scope("linear");
  require_real("linear", {x, weight}, bias);
  require(x.rank() > 0 && weight.rank() == 2 && x.shape()[-1] == weight.shape()[0],
          "linear: input ", x.shape(), " does not fit weight ", weight.shape(),
          ", which is [in, out]");
  const Shape rows = stacked_rows(x), matrix = stacked_rows(weight);
  const Tensor y = alias(product(alias(x, rows), alias(weight, matrix), Transpose::neither),
                         with_extent(x.shape(), -1, weight.shape()[1]));
  const FusedEpilogue epilogue("linear", bias, activation, y);
  backend().apply_epilogue(as_channels(y), epilogue.for_kernel(), raw(y));
  return record_differentiable("linear", y, {x, weight, bias},
                               [epilogue, factors = Factors(x, weight, rows, matrix)](
                                   const Tensor& grad, InputGradients& inputs) {
                                 factors.backward(epilogue.backward(grad, inputs), inputs);
                               });
}

}  // namespace polyad
