// Making tensors from constants, values and random numbers.
#include <algorithm>
#include <numeric>

#include "autograd/state.hpp"
#include "backend/backend.hpp"
#include "backend/device.hpp"
#include "core/watch.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

template <Element T>
Tensor from_values(const Shape& shape, std::span<const T> values, DType dtype) {
  const OpScope scope("tensor");
  require(shape.size() == std::ssize(values), "tensor: shape ", shape, " needs ", shape.size(),
          " values, not ", values.size());
  const OnHost on_host;
  Tensor result = empty(shape, dtype);
  backend().convert(dtype_of<T>, dtype, result.size(), values.data(), raw(result));
  return result;
}

Tensor draw(const char* op, Distribution distribution, const Shape& shape, Rng& rng, DType dtype) {
  const OpScope scope(op);
  require(dtype != DType::i32, op, ": needs f32 or f64, not i32");
  Tensor result = empty(shape, dtype);
  backend().random_fill(dtype, distribution, rng, result.size(), raw(result));
  rng.seek(rng.position() + result.size());
  return result;
}

}  // namespace

Tensor full(const Shape& shape, double value, DType dtype) {
  const OpScope scope("full");
  const OnHost on_host(dtype == DType::i32);  // Indices are set and checked on the host.
  Tensor result = empty(shape, dtype);
  backend().fill(dtype, result.size(), value, raw(result));
  return result;
}

Tensor zeros(const Shape& shape, DType dtype) { return full(shape, 0, dtype); }
Tensor ones(const Shape& shape, DType dtype) { return full(shape, 1, dtype); }

Tensor eye(std::int64_t size, DType dtype) {
  const OpScope scope("eye");
  Tensor result = zeros({size, size}, dtype);
  Walk diagonal;
  diagonal.add_loop(size, 0, size + 1);
  backend().copy(dtype, diagonal, raw(ones({}, dtype)), raw_for_update(result));
  return result;
}

Tensor arange(std::int64_t count, DType dtype) {
  const OpScope scope("arange");
  require(count >= 0 && count <= INT32_MAX, "arange: the count must be from 0 to ", INT32_MAX,
          ", not ", count);
  Tensor numbers = empty({count}, DType::i32);
  const std::span<std::int32_t> values = numbers.mutable_values<std::int32_t>();
  std::iota(values.begin(), values.end(), 0);
  return from_values<std::int32_t>({count}, values, dtype);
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

Tensor randperm(std::int64_t count, Rng& rng) {
  const OpScope scope("randperm");
  require(count >= 0 && count <= INT32_MAX, "randperm: the count must be from 0 to ", INT32_MAX,
          ", not ", count);
  Tensor order = empty({count}, DType::i32);
  std::ranges::transform(rng.permutation(count), order.mutable_values<std::int32_t>().begin(),
                         [](std::int64_t index) { return static_cast<std::int32_t>(index); });
  return order;
}

}  // namespace polyad
