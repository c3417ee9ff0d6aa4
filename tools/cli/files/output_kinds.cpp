#include "cli/files/output_kinds.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "polyad/files.hpp"
#include "polyad/model_file.hpp"
#include "polyad/require.hpp"

namespace polyad::cli {
namespace {

constexpr std::string_view png_signature = "\x89PNG";

std::uint64_t big_endian_number(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

// Takes one cell from the front of `rest`, without its quotes, and without the apostrophe that
// CsvWriter puts before text that looks like a formula.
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
  // A safetensors file starts with the size of its JSON header, as 8 bytes in little-endian order.
  constexpr std::uint64_t largest_header = 100'000'000;
  if (bytes.size() <= 8 || bytes[8] != '{') return {};
  const std::uint64_t size = big_endian_number(std::string(bytes.rend() - 8, bytes.rend()));
  if (size > largest_header || size > bytes.size() - 8) return {};
  const Json metadata = Json::parse(bytes.substr(8, size)).at("__metadata__");
  const std::string& version = metadata.at("format_version").as_string();
  const std::string newest = ModelFile::of_kind(kind).text("format_version");
  const bool fits = metadata.at("kind") == kind && (version == "1" || version == newest);
  return fits ? metadata : Json();
}

Recognizer model_of_kind(const std::string& kind) {
  return [kind](std::string_view bytes) { return !model_metadata(bytes, kind).is_null(); };
}

Recognizer named_format(const std::string& path) {
  const std::string_view signature = has_extension(path, ".png") ? png_signature : "\x93NUMPY";
  return [signature](std::string_view bytes) { return bytes.starts_with(signature); };
}

// Polyad's encoder, stb, writes just three chunks: the header, the pixels and the end. Its deflate
// stream always starts with the same two bytes.
bool is_drawn_png(std::string_view bytes) {
  constexpr std::size_t pixel_chunk = 33, bytes_around_pixels = 57;
  return bytes.size() >= bytes_around_pixels && bytes.starts_with(png_signature) &&
         bytes.substr(pixel_chunk + 4, 6) == "IDAT\x78\x5E" &&
         big_endian_number(bytes.substr(pixel_chunk, 4)) + bytes_around_pixels == bytes.size();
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
