// Making tensors from constants, values and random numbers.
#include "autograd/state.hpp"
#include "backend/backend.hpp"
#include "core/fail.hpp"

namespace polyad {
namespace {

template <Element T>
Tensor from_values(const Shape& shape, std::span<const T> values, DType dtype) {
  require(shape.size() == std::ssize(values), "tensor: shape ", shape, " needs ", shape.size(),
          " values, not ", values.size());
  Tensor result = empty(shape, dtype);
  backend().convert(dtype_of<T>, dtype, result.size(), values.data(), raw(result));
  return result;
}

Tensor draw(const char* op, Distribution distribution, const Shape& shape, Rng& rng, DType dtype) {
  require(dtype != DType::i32, op, ": needs f32 or f64, not i32");
  Tensor result = empty(shape, dtype);
  backend().random_fill(dtype, distribution, rng, result.size(), raw(result));
  rng.seek(rng.position() + result.size());
  return result;
}

}  // namespace

Tensor full(const Shape& shape, double value, DType dtype) {
  Tensor result = empty(shape, dtype);
  backend().fill(dtype, result.size(), value, raw(result));
  return result;
}

Tensor zeros(const Shape& shape, DType dtype) { return full(shape, 0, dtype); }
Tensor ones(const Shape& shape, DType dtype) { return full(shape, 1, dtype); }

Tensor eye(std::int64_t size, DType dtype) {
  Tensor result = zeros({size, size}, dtype);
  Walk diagonal;
  diagonal.add_loop(size, 0, size + 1);
  backend().copy(dtype, diagonal, raw(ones({}, dtype)), raw(result));
  return result;
}

Tensor tensor(const Shape& shape, std::initializer_list<double> values, DType dtype) {
  return from_values(shape, std::span(values.begin(), values.size()), dtype);
}

Tensor tensor(const Shape& shape, std::span<const float> values) {
  return from_values(shape, values, DType::f32);
}
Tensor tensor(const Shape& shape, std::span<const double> values) {
  return from_values(shape, values, DType::f64);
}
Tensor tensor(const Shape& shape, std::span<const std::int32_t> values) {
  return from_values(shape, values, DType::i32);
}

Tensor rand(const Shape& shape, Rng& rng, DType dtype) {
  return draw("rand", Distribution::uniform, shape, rng, dtype);
}
Tensor randn(const Shape& shape, Rng& rng, DType dtype) {
  return draw("randn", Distribution::normal, shape, rng, dtype);
}
Tensor randn_like(const Tensor& other, Rng& rng) {
  return randn(other.shape(), rng, other.dtype());
}

}  // namespace polyad
