#include "support/plain_array.hpp"

#include <stdexcept>

namespace polyad::testing {
namespace {

void for_each_index(const Shape& shape, const std::function<void(const Index&)>& visit) {
  const Index extents(shape.begin(), shape.end());
  Index index(extents.size());
  for (std::int64_t left = shape.size(); left > 0; --left) {
    visit(index);
    for (std::size_t axis = index.size(); axis-- > 0 && ++index[axis] == extents[axis];) {
      index[axis] = 0;
    }
  }
}

}  // namespace

double PlainArray::operator()(const Index& index) const {
  if (std::ssize(index) < shape_.rank()) throw std::logic_error("too few positions");
  const std::int64_t* position = index.data() + (index.size() - shape_.rank());
  std::int64_t offset = 0;
  for (const std::int64_t extent : shape_) {
    const std::int64_t along = extent == 1 ? 0 : *position;
    if (along < 0 || along >= extent) throw std::logic_error("position out of range");
    offset = offset * extent + along;
    ++position;
  }
  return values_[offset];
}

Tensor tabulate(const Shape& shape, const std::function<double(const Index&)>& element) {
  std::vector<double> values;
  for_each_index(shape, [&](const Index& index) { values.push_back(element(index)); });
  return tensor(shape, values);
}

double sum_over(const Shape& shape, const std::function<double(const Index&)>& term) {
  double total = 0;
  for_each_index(shape, [&](const Index& index) { total += term(index); });
  return total;
}

Tensor random_f64(const Shape& shape, std::uint64_t seed) {
  Rng rng(seed);
  return tabulate(shape, [&](const Index&) { return rng.normal(); });
}

Tensor indices(const std::vector<std::int32_t>& values) {
  return tensor({std::ssize(values)}, values);
}

}  // namespace polyad::testing
