#include "polyad/shape.hpp"

#include "polyad/require.hpp"

namespace polyad {
namespace {

std::size_t position_of(const Shape& shape, int axis) {
  require(axis >= -shape.rank() && axis < shape.rank(), "shape ", shape, " has no axis ", axis);
  return static_cast<std::size_t>(axis < 0 ? axis + shape.rank() : axis);
}

}  // namespace

std::size_t byte_size(DType dtype) { return dtype == DType::f64 ? 8 : 4; }

std::string to_string(DType dtype) {
  return dtype == DType::f32 ? "f32" : dtype == DType::f64 ? "f64" : "i32";
}

Shape::Shape(std::initializer_list<std::int64_t> extents)
    : Shape(std::span(extents.begin(), extents.size())) {}

Shape::Shape(std::span<const std::int64_t> extents) {
  for (const std::int64_t extent : extents) push_back(extent);
}

std::int64_t Shape::size() const {
  // Zero extents are set aside, so that no partial product of a valid shape overflows either.
  constexpr std::int64_t most_elements = std::int64_t{1} << 56;
  std::int64_t product = 1;
  bool is_empty = false;
  for (const std::int64_t extent : *this) {
    require(extent >= 0, "shape ", *this, " has a negative extent");
    is_empty = is_empty || extent == 0;
    const bool overflows = extent > 0 && __builtin_mul_overflow(product, extent, &product);
    require(!overflows && product <= most_elements, "shape ", *this, " has too many elements");
  }
  return is_empty ? 0 : product;
}

std::int64_t Shape::operator[](int axis) const { return extents_[position_of(*this, axis)]; }

std::int64_t& Shape::operator[](int axis) { return extents_[position_of(*this, axis)]; }

void Shape::push_back(std::int64_t extent) {
  require(rank_ < max_rank, "a tensor has at most ", max_rank, " axes");
  extents_[static_cast<std::size_t>(rank_++)] = extent;
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const std::int64_t extent : shape) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(extent);
  }
  return text + "]";
}

}  // namespace polyad
