// Tensors as text.
#include <algorithm>
#include <ostream>

#include "core/fail.hpp"
#include "polyad/ops.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_shown_whole = 8;
constexpr std::int64_t shown_at_each_end = 3;

// Calls text(punctuation) and number(offset of an element) for what is shown, in order.
template <class Text, class Number>
void lay_out(const Shape& shape, int axis, std::int64_t offset, const Text& text,
             const Number& number) {
  if (axis == shape.rank()) return number(offset);
  const std::int64_t extent = shape[axis];
  const int inner_axes = shape.rank() - axis - 1;
  const std::string separator =
      inner_axes == 0 ? ", " : "," + std::string(inner_axes, '\n') + std::string(axis + 1, ' ');
  text("[");
  for (std::int64_t i = 0; i < extent; ++i) {
    if (i > 0) text(separator);
    if (extent > most_shown_whole && i == shown_at_each_end) {
      text("..." + separator);
      i = extent - shown_at_each_end;
    }
    lay_out(shape, axis + 1, offset * extent + i, text, number);
  }
  text("]");
}

}  // namespace

std::string to_string(const Tensor& x) {
  if (!x.defined()) return "undefined";
  const auto format = [&](std::int64_t offset) {
    if (x.dtype() == DType::i32) return std::to_string(x.values<std::int32_t>()[offset]);
    return format_number(x.dtype() == DType::f32 ? x.values<float>()[offset]
                                                 : x.values<double>()[offset]);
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
  return join_text(result, " (", x.dtype(), " ", x.shape(), ")");
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) { return stream << to_string(x); }

}  // namespace polyad
