// Comparisons. Their masks are flat almost everywhere, so they record no gradient.
#include "ops/support.hpp"

namespace polyad {
namespace {

// f64 holds every i32 exactly.
Tensor widened(const Tensor& x) { return x.dtype() == DType::i32 ? cast(x, DType::f64) : x; }

DType mask_type(const char* op, const Tensor& a, const Tensor& b) {
  require_defined(op, a);
  require_defined(op, b);
  require(a.dtype() == b.dtype(), op, ": the operands are ", a.dtype(), " and ", b.dtype(),
          ". Convert one with cast()");
  return a.dtype() == DType::i32 ? DType::f32 : a.dtype();
}

// a > b exactly when max(a, b) equals a and does not equal b. A NaN equals nothing, so it gives 0.
Tensor exceeds(const char* op, const Tensor& a, const Tensor& b, DType dtype) {
  const OpScope scope(op);
  const Tensor larger = map(op, Binary::maximum, a, b);
  return cast(map(op, Binary::equal, larger, a) * (1 - map(op, Binary::equal, larger, b)), dtype);
}

}  // namespace

Tensor equal(const Tensor& a, const Tensor& b) {
  const OpScope scope("equal");
  const DType dtype = mask_type("equal", a, b);
  return cast(map("equal", Binary::equal, widened(a), widened(b)), dtype);
}

Tensor operator>(const Tensor& a, const Tensor& b) {
  const DType dtype = mask_type("greater", a, b);
  return exceeds("greater", widened(a), widened(b), dtype);
}

Tensor operator<(const Tensor& a, const Tensor& b) {
  const DType dtype = mask_type("less", a, b);
  return exceeds("less", widened(b), widened(a), dtype);
}

Tensor operator>(const Tensor& a, double b) {
  const DType dtype = mask_type("greater", a, a);
  const Tensor real = widened(a);
  return exceeds("greater", real, full({}, b, real.dtype()), dtype);
}

Tensor operator<(const Tensor& a, double b) {
  const DType dtype = mask_type("less", a, a);
  const Tensor real = widened(a);
  return exceeds("less", full({}, b, real.dtype()), real, dtype);
}

Tensor operator<(double a, const Tensor& b) { return b > a; }
Tensor operator>(double a, const Tensor& b) { return b < a; }

}  // namespace polyad
