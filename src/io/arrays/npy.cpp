// Reading and writing NumPy's NPY format.
#include <algorithm>
#include <charconv>

#include "io/arrays/array.hpp"
#include "io/arrays/array_writer.hpp"
#include "io/files/byte_order.hpp"
#include "io/files/limits.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

ElementType parse_type(std::string_view text, std::string_view source) {
  const std::string_view code = text.substr(std::min(text.find_first_not_of("<>|="), text.size()));
  require(!code.starts_with('O'), source, " holds Python objects, which are unsafe to read; ",
          "save it with a numeric dtype");
  require(!code.starts_with('c'), source, " holds complex numbers; save their real and ",
          "imaginary parts as columns");
  ElementType type{code.empty() ? '?' : code.front(), 0, text.starts_with('>')};
  const char* last = code.data() + code.size();
  const bool has_size =
      !code.empty() && std::from_chars(code.data() + 1, last, type.size).ptr == last;
  const bool is_word = type.size == 2 || type.size == 4 || type.size == 8;
  const bool is_known = ((type.kind == 'i' || type.kind == 'u') && (is_word || type.size == 1)) ||
                        (type.kind == 'f' && (is_word || type.size == sizeof(long double))) ||
                        (type.kind == 'b' && type.size == 1) ||
                        (type.is_text() && type.size > 0 && type.size <= limits::row_bytes);
  require(has_size && is_known, source, " has the element type ", in_quotes(text),
          ", which is neither numbers nor text");
  if (type.kind == 'U') type.size *= 4;
  return type;
}

/// The header is a Python literal: {'descr': '<f8', 'fortran_order': False, 'shape': (3, 2), }
class HeaderParser {
 public:
  HeaderParser(std::string_view text, std::string_view source) : rest_(text), source_(source) {}

  Array parse() {
    Array array;
    bool has_type = false, has_order = false, has_shape = false;
    check(take("{"));
    while (!take("}")) {
      const std::string_view key = string();
      check(take(":"));
      if (key == "descr") {
        require(!take("["), source_, " holds a structured array; save a plain one, or CSV");
        array.type = parse_type(string(), source_);
        has_type = true;
      } else if (key == "fortran_order") {
        array.fortran_order = take("True");
        has_order = array.fortran_order || take("False");
      } else {
        check(key == "shape");
        array.shape = shape();
        has_shape = true;
      }
      take(",");
    }
    check(has_type && has_order && has_shape);
    return array;
  }

 private:
  void check(bool condition) const { require(condition, source_, " has a damaged NPY header"); }

  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_ = trim(rest_.substr(token.size()));
    return true;
  }

  std::string_view string() {
    const char quote = take("'") ? '\'' : take("\"") ? '"' : '\0';
    const std::size_t size = rest_.find(quote);
    check(quote != 0 && size != std::string_view::npos);
    const std::string_view text = rest_.substr(0, size);
    rest_.remove_prefix(size + 1);
    return text;
  }

  Shape shape() {
    Shape result;
    check(take("("));
    while (!take(")")) {
      std::int64_t extent = -1;
      const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent).ptr;
      check(extent >= 0 && result.rank() < Shape::max_rank);
      rest_.remove_prefix(end - rest_.data());
      result.push_back(extent);
      take("L");  // Python 2 marked long integers.
      check(take(",") || rest_.starts_with(')'));
    }
    return result;
  }

  std::string_view rest_, source_;
};

void write_array(const std::string& path, std::string_view type, const Shape& shape,
                 std::string_view values) {
  AtomicFile file(path);
  file.write(npy_header(type, shape));
  file.write(values);
  file.commit();
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(magic); }

Array parse_npy(const Bytes& file, std::string_view source) {
  require(is_npy(file.view), source, " is not an NPY file");
  const FieldReader fields{file.view, source};
  const std::uint64_t version = fields.integer(6, 1);
  require(version >= 1 && version <= 3, source, " has the unknown NPY version ", version);
  const std::size_t start = version == 1 ? 10 : 12;
  const std::uint64_t size = fields.integer(8, start - 8);
  require(size <= limits::npy_header_bytes, source, " claims a header of ", size,
          " bytes; the limit is ", limits::npy_header_bytes);
  Array array = HeaderParser(fields.slice(start, size), source).parse();
  array.take_data(file, start + size, source);
  return array;
}

std::string npy_header(std::string_view type, const Shape& shape) {
  std::string extents = to_string(shape);
  extents = extents.substr(1, extents.size() - 2) + (shape.rank() == 1 ? "," : "");
  std::string literal =
      join_text("{'descr': '", type, "', 'fortran_order': False, 'shape': (", extents, "), }");
  literal.append(63 - (10 + literal.size()) % 64, ' ') +=
      '\n';  // NumPy aligns the values to 64 bytes.
  std::string header(magic);
  append_little_endian(header, 1, 2);
  append_little_endian(header, literal.size(), 2);
  return header + literal;
}

void write_npy(const std::string& path, const Tensor& values) {
  const DType dtype = values.dtype();
  write_array(path,
              dtype == DType::f32   ? "<f4"
              : dtype == DType::f64 ? "<f8"
                                    : "<i4",
              values.shape(), bytes_of(values));
}

void write_npy(const std::string& path, const ImageSet& images) {
  write_array(path, "|u1", images.shape(), as_text(images.pixels()));
}

std::string_view bytes_of(const Tensor& values) {
  switch (values.dtype()) {
    case DType::f32: return as_text(values.values<float>());
    case DType::f64: return as_text(values.values<double>());
    default: return as_text(values.values<std::int32_t>());
  }
}

}  // namespace polyad
