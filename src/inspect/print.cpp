// Tensors as text.
#include <algorithm>
#include <cmath>
#include <ostream>

#include "autograd/graph.hpp"
#include "autograd/state.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

constexpr std::int64_t largest_shown_whole = 200;
constexpr std::int64_t shown_at_each_end = 3;
constexpr std::int64_t numbers_in_a_line = 10;

// Calls text(punctuation) and number(offset of an element) for what is shown, in order.
template <class Text, class Number>
void lay_out(const Shape& shape, int axis, std::int64_t offset, const Text& text,
             const Number& number) {
  if (axis == shape.rank()) return number(offset);
  const std::int64_t extent = shape[axis];
  const int inner_axes = shape.rank() - axis - 1;
  const std::string line_break =
      "," + std::string(std::max(inner_axes, 1), '\n') + std::string(axis + 1, ' ');
  const std::string separator = inner_axes == 0 ? ", " : line_break;
  const bool is_small = shape.size() > 0 && shape.size() <= largest_shown_whole;
  const bool is_whole = is_small || extent <= 2 * shown_at_each_end + 1;
  text("[");
  for (std::int64_t i = 0; i < extent; ++i) {
    if (i > 0) text(is_whole && i % numbers_in_a_line == 0 ? line_break : separator);
    if (!is_whole && i == shown_at_each_end) {
      text("..." + separator);
      i = extent - shown_at_each_end;
    }
    lay_out(shape, axis + 1, offset * extent + i, text, number);
  }
  text("]");
}

std::string origin(const Tensor& x) {
  if (!x.requires_grad()) return "";
  const detail::Node& node = *detail::TensorAccess::state(x).node;
  return node.is_leaf() ? ", requires grad" : join_text(", from ", node.op);
}

}  // namespace

std::string to_string(const Tensor& x) {
  if (!x.defined()) return "undefined";
  const auto format = [&](std::int64_t offset) {
    if (x.dtype() == DType::i32) return std::to_string(x.values<std::int32_t>()[offset]);
    const double value =
        x.dtype() == DType::f32 ? x.values<float>()[offset] : x.values<double>()[offset];
    return std::isnan(value) ? "nan" : format_number(value);  // The sign of a NaN means nothing.
  };
  std::size_t width = 0;
  lay_out(
      x.shape(), 0, 0, [](const std::string& /*punctuation*/) {},
      [&](std::int64_t offset) { width = std::max(width, format(offset).size()); });
  std::string result;
  lay_out(
      x.shape(), 0, 0, [&](const std::string& punctuation) { result += punctuation; },
      [&](std::int64_t offset) {
        const std::string number = format(offset);
        result.append(width - number.size(), ' ') += number;
      });
  return join_text(result, " (", x.dtype(), " ", x.shape(), origin(x), ")");
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) { return stream << to_string(x); }
std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << to_string(shape);
}
std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << to_string(dtype); }

}  // namespace polyad
