// Comparisons, and choosing by their masks. A mask is flat almost everywhere, so has no gradient.
#include "ops/support.hpp"

namespace polyad {
namespace {

using Relation = Tensor (*)(const char* op, const Tensor& a, const Tensor& b);

Tensor equals(const char* op, const Tensor& a, const Tensor& b) {
  return map(op, Binary::equal, a, b);
}

Tensor differs(const char* op, const Tensor& a, const Tensor& b) { return 1 - equals(op, a, b); }

// The maximum is NaN if either is, and a NaN equals nothing.
Tensor reaches(const char* op, const Tensor& a, const Tensor& b) {
  return equals(op, map(op, Binary::maximum, a, b), a);
}

Tensor exceeds(const char* op, const Tensor& a, const Tensor& b) {
  return reaches(op, a, b) - equals(op, a, b);
}

Tensor stays_within(const char* op, const Tensor& a, const Tensor& b) {
  return equals(op, map(op, Binary::minimum, a, b), a);
}

Tensor stays_below(const char* op, const Tensor& a, const Tensor& b) {
  return stays_within(op, a, b) - equals(op, a, b);
}

DType mask_type(const Tensor& x) { return is_integer(x) ? DType::f32 : x.dtype(); }

Tensor compare(const char* op, Relation relation, const Tensor& a, const Tensor& b) {
  const OpScope scope(op);
  require_one_dtype(op, a, b);
  return cast(relation(op, widened(a), widened(b)), mask_type(a));
}

Tensor compare(const char* op, Relation relation, const Tensor& a, double b) {
  const OpScope scope(op);
  require_defined(op, a);
  const Tensor real = widened(a);
  return cast(relation(op, real, full({}, b, real.dtype())), mask_type(a));
}

}  // namespace

Tensor equal(const Tensor& a, const Tensor& b) { return compare("equal", equals, a, b); }
Tensor equal(const Tensor& a, double b) { return compare("equal", equals, a, b); }
Tensor not_equal(const Tensor& a, const Tensor& b) { return compare("not_equal", differs, a, b); }
Tensor not_equal(const Tensor& a, double b) { return compare("not_equal", differs, a, b); }

Tensor operator>(const Tensor& a, const Tensor& b) { return compare("greater", exceeds, a, b); }
Tensor operator>(const Tensor& a, double b) { return compare("greater", exceeds, a, b); }
Tensor operator<(const Tensor& a, const Tensor& b) { return compare("less", stays_below, a, b); }
Tensor operator<(const Tensor& a, double b) { return compare("less", stays_below, a, b); }
Tensor operator>=(const Tensor& a, const Tensor& b) { return compare("at least", reaches, a, b); }
Tensor operator>=(const Tensor& a, double b) { return compare("at least", reaches, a, b); }
Tensor operator<=(const Tensor& a, const Tensor& b) {
  return compare("at most", stays_within, a, b);
}
Tensor operator<=(const Tensor& a, double b) { return compare("at most", stays_within, a, b); }

Tensor operator<(double a, const Tensor& b) { return b > a; }
Tensor operator>(double a, const Tensor& b) { return b < a; }
Tensor operator<=(double a, const Tensor& b) { return b >= a; }
Tensor operator>=(double a, const Tensor& b) { return b <= a; }

Tensor where(const Tensor& mask, const Tensor& a, const Tensor& b) {
  const OpScope scope("where");
  require_defined("where", mask);
  require_one_dtype("where", a, b);
  broadcast_shapes("where", mask.shape(), broadcast_shapes("where", a.shape(), b.shape()));
  const Tensor takes_b = cast(equal(mask, 0), a.dtype());
  return gate(a, 1 - takes_b) + gate(b, takes_b);
}

Tensor where(const Tensor& mask, const Tensor& a, double b) {
  return where(mask, a, scalar_like("where", a, b));
}

Tensor where(const Tensor& mask, double a, const Tensor& b) {
  return where(mask, scalar_like("where", b, a), b);
}

}  // namespace polyad
