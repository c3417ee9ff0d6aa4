#include "cli/files/output_kinds.hpp"

#include <algorithm>
#include <charconv>

#include "io/files/byte_order.hpp"
#include "io/files/file_kind.hpp"
#include "io/files/limits.hpp"

namespace polyad::cli {
namespace {

constexpr std::string_view png_signature = "\x89PNG";

// Takes one cell from the front of `rest`, without its quotes and the guard against formulas.
std::string take_cell(std::string_view& rest) {
  std::string cell;
  if (!rest.starts_with('"')) {
    cell = rest.substr(0, rest.find_first_of(",\n"));
    rest.remove_prefix(cell.size());
    return cell;
  }
  while (rest.starts_with('"')) {
    const std::size_t end = rest.find('"', 1);
    require(end != std::string_view::npos, "a quote is not closed");
    cell += rest.substr(1, end - 1);
    rest.remove_prefix(end + 1);
    if (rest.starts_with('"')) cell += '"';
  }
  if (cell.starts_with('\'') && cell.find_first_of("=+-@") == 1) cell.erase(0, 1);
  return cell;
}

}  // namespace

Json model_metadata(std::string_view bytes, std::string_view kind) {
  const FieldReader file{bytes, "a model"};
  if (!is_safetensors(bytes) || file.integer(0, 8) > limits::model_header_bytes) return {};
  const Json metadata = Json::parse(file.slice(8, file.integer(0, 8))).at("__metadata__");
  const bool fits = metadata.at("kind") == kind && metadata.at("format_version") == "1";
  return fits ? metadata : Json();
}

Recognizer model_of_kind(const std::string& kind) {
  return [kind](std::string_view bytes) { return !model_metadata(bytes, kind).is_null(); };
}

Recognizer named_format(const std::string& path) {
  const std::string_view signature = has_extension(path, ".png") ? png_signature : "\x93NUMPY";
  return [signature](std::string_view bytes) { return bytes.starts_with(signature); };
}

// It has the header, one chunk of pixels that starts as stb's deflate stream does, and the end.
bool is_drawn_png(std::string_view bytes) {
  constexpr std::size_t pixel_chunk = 33, bytes_around_pixels = 57;
  const FieldReader file{bytes, "a picture", true};
  return bytes.starts_with(png_signature) && file.slice(pixel_chunk + 4, 6) == "IDAT\x78\x5E" &&
         file.integer(pixel_chunk, 4) + bytes_around_pixels == bytes.size();
}

bool all_rows_fit(std::string_view bytes,
                  const std::function<bool(std::size_t row, const Cells& cells)>& accepts) {
  Cells cells;
  std::size_t row = 0, width = 0;
  while (!bytes.empty()) {
    cells.push_back(take_cell(bytes));
    if (!bytes.starts_with(',') && !bytes.starts_with('\n')) return false;
    if (bytes.starts_with('\n')) {
      if (row == 0) width = cells.size();
      if (cells.size() != width || !accepts(row++, cells)) return false;
      cells.clear();
    }
    bytes.remove_prefix(1);
  }
  return row > 0 && cells.empty();
}

bool are_numbers(std::span<const std::string> cells) {
  return std::ranges::all_of(cells, [](const std::string& cell) {
    double number = 0;
    const char* const end = cell.data() + cell.size();
    return std::from_chars(cell.data(), end, number).ptr == end;
  });
}

bool are_numbered(std::span<const std::string> cells, std::string_view prefix, std::size_t first) {
  return std::ranges::all_of(
      cells, [&](const std::string& cell) { return cell == join_text(prefix, first++); });
}

}  // namespace polyad::cli
