#include "io/arrays/array.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "io/files/byte_order.hpp"
#include "io/files/zip.hpp"
#include "io/text/cells.hpp"
#include "io/text/unicode.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = (bits >> 10) & 31, fraction = bits & 1023;
    const double special = fraction == 0 ? INFINITY : NAN;
    const double finite =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    return std::copysign(exponent == 31 ? special : finite, bits >> 15 == 0 ? 1 : -1);
  }
};

struct BrainFloat {
  std::uint16_t bits;

  explicit operator double() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

struct Boolean {
  std::uint8_t bits;

  explicit operator double() const { return bits == 0 ? 0 : 1; }
};

template <class T>
void convert(const Elements& from, std::int64_t count, double* out, std::int64_t out_stride) {
  T value{};
  if (from.type.big_endian) {
    std::array<char, sizeof(T)> swapped{};
    for (std::int64_t i = 0; i < count; ++i) {
      const char* element = from.start + i * from.stride;
      std::reverse_copy(element, element + sizeof(T), swapped.begin());
      std::memcpy(&value, swapped.data(), sizeof(T));
      out[i * out_stride] = static_cast<double>(value);
    }
    return;
  }
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(&value, from.start + i * from.stride, sizeof(T));
    out[i * out_stride] = static_cast<double>(value);
  }
}

auto converter_for(const ElementType& type) {
  const bool is_float = type.kind == 'f', is_signed = type.kind == 'i';
  if (type.kind == 'b') return convert<Boolean>;
  if (type.kind == 'B') return convert<BrainFloat>;
  switch (type.size) {
    case 1: return is_signed ? convert<std::int8_t> : convert<std::uint8_t>;
    case 2:
      return is_float ? convert<Half> : is_signed ? convert<std::int16_t> : convert<std::uint16_t>;
    case 4:
      return is_float ? convert<float> : is_signed ? convert<std::int32_t> : convert<std::uint32_t>;
    case 8:
      return is_float    ? convert<double>
             : is_signed ? convert<std::int64_t>
                         : convert<std::uint64_t>;
    default: return convert<long double>;
  }
}

ArrayFile parse_npz(const Bytes& file, std::string_view wanted, std::string_view source) {
  std::vector<ZipEntry> entries = list_zip(file.view, source);
  const bool is_workbook = std::ranges::any_of(entries, [](const ZipEntry& entry) {
    return entry.name.starts_with("xl/") || entry.name == "content.xml";
  });
  require(!is_workbook, source, " is a spreadsheet workbook; save the sheet as CSV");
  std::erase_if(entries, [](const ZipEntry& entry) { return !entry.name.ends_with(".npy"); });
  require(!entries.empty(), source, " is a zip archive without NPY arrays; unpack it first");

  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const ZipEntry& entry : entries)
    names.emplace_back(entry.name.substr(0, entry.name.size() - 4));
  const std::size_t chosen = wanted.empty() ? 0 : require_name(names, wanted, source, "array");

  ArrayFile result{"NPZ"};
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!wanted.empty() && i != chosen) continue;
    const Bytes contents = extract_zip(file, entries[i], source);
    try {
      result.arrays.push_back(
          parse_npy(contents, join_text(source, ", array ", in_quotes(names[i]), ',')));
      result.arrays.back().name = names[i];
    } catch (const InputError& error) {
      result.notes.emplace_back(error.what());
    }
  }
  if (result.arrays.empty()) reject(result.notes.front());
  return result;
}

}  // namespace

std::string to_string(const ElementType& type) {
  if (type.is_text()) return "text";
  return type.kind == 'b' ? "bool" : join_text(type.kind, type.size * 8);
}

void Elements::copy(std::int64_t first, std::int64_t count, double* out,
                    std::int64_t out_stride) const {
  if (count == 0) return;
  const Elements from{start + first * stride, stride, type};
  if (type == ElementType() && stride == sizeof(double) && out_stride == 1) {
    std::memcpy(out, from.start, count * sizeof(double));
  } else {
    converter_for(type)(from, count, out, out_stride);
  }
}

std::string Elements::text(std::int64_t index) const {
  if ((type.kind == 'i' || type.kind == 'u') && type.size == 8) {
    // A double would round ids above 2^53.
    const std::uint64_t bits =
        FieldReader{{start + index * stride, 8}, "an array", type.big_endian}.integer(0, 8);
    return type.kind == 'u' ? std::to_string(bits)
                            : std::to_string(static_cast<std::int64_t>(bits));
  }
  if (!type.is_text()) {
    double value = 0;
    copy(index, 1, &value);
    return exact_text(value);
  }
  std::string_view bytes(start + index * stride, type.size);
  std::string result;
  const FieldReader units{bytes, "text", type.big_endian};
  for (std::size_t at = 0; type.kind == 'U' && at < bytes.size(); at += 4) {
    append_utf8(result, static_cast<char32_t>(units.integer(at, 4)));
  }
  while (type.kind == 'S' && !bytes.empty()) append_utf8(result, take_character(bytes));
  return std::string(trim(result));
}

void Array::take_data(const Bytes& file, std::size_t offset, std::string_view source) {
  const std::size_t available = file.view.size() - offset;
  double needed = static_cast<double>(type.size);  // Exact for any size that a file can have.
  double bound = needed;
  for (const std::int64_t extent : shape) {
    needed *= static_cast<double>(extent);
    bound *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  }
  require(bound < 0x1p52, source, " claims the impossible shape ", shape);
  require(needed == static_cast<double>(available), source,
          needed > static_cast<double>(available) ? " is cut short: " : " is too long: ", type,
          " values of shape ", shape, " take ", static_cast<std::int64_t>(needed),
          " bytes, but it holds ", available);
  data = {file.view.substr(offset), file.owner};
}

Elements Array::column(std::int64_t index) const {
  if (fortran_order) return {data.view.data() + index * shape[0] * type.size, type.size, type};
  return {data.view.data() + index * type.size, (shape.rank() == 2 ? shape[1] : 1) * type.size,
          type};
}

bool is_idx(std::string_view bytes) {
  return bytes.size() >= 4 && bytes[0] == 0 && bytes[1] == 0 && bytes[2] >= 0x08 &&
         bytes[2] <= 0x0E && bytes[2] != 0x0A && bytes[3] > 0 && bytes[3] <= Shape::max_rank;
}

Array parse_idx(const Bytes& file, std::string_view source) {
  require(is_idx(file.view), source, " is not an IDX file");
  constexpr std::array<ElementType, 7> types_from_8{
      {{'u', 1}, {'i', 1}, {}, {'i', 2, true}, {'i', 4, true}, {'f', 4, true}, {'f', 8, true}}};
  const FieldReader header{file.view, source, true};
  Array array;
  array.type = types_from_8[header.integer(2, 1) - 8];
  const std::size_t data_offset = 4 + 4 * header.integer(3, 1);
  for (std::size_t offset = 4; offset < data_offset; offset += 4) {
    array.shape.push_back(static_cast<std::int64_t>(header.integer(offset, 4)));
  }
  array.take_data(file, data_offset, source);
  return array;
}

std::optional<ArrayFile> parse_arrays(const Bytes& file, std::string_view wanted,
                                      std::string_view source) {
  if (is_zip(file.view)) return parse_npz(file, wanted, source);
  if (is_npy(file.view)) return ArrayFile{"NPY", {parse_npy(file, source)}};
  if (is_idx(file.view)) return ArrayFile{"IDX", {parse_idx(file, source)}};
  return std::nullopt;
}

}  // namespace polyad
