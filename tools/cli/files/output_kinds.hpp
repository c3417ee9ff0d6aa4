// Recognising the kinds of file that commands write, from their bytes alone.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/files/outputs.hpp"

namespace polyad::cli {

/// The metadata of a Polyad model of this kind, or null. The tensors are not read.
Json model_metadata(std::string_view bytes, std::string_view kind);
Recognizer model_of_kind(const std::string& kind);

/// Accepts any PNG file if the path ends in .png, and otherwise any NPY file. It is for a path that
/// the user has named with --out.
Recognizer named_format(const std::string& path);
/// Whether a PNG file is laid out as Polyad's encoder does it, unlike cameras and editors.
bool is_drawn_png(std::string_view bytes);

using Cells = std::vector<std::string>;

/// Whether this is CSV as CsvWriter writes it, and `accepts` each row. The heading is row 0.
bool all_rows_fit(std::string_view bytes,
                  const std::function<bool(std::size_t row, const Cells& cells)>& accepts);
/// Whether each cell is a number or empty.
bool are_numbers(std::span<const std::string> cells);
/// Whether these are `prefix` followed by `first`, `first` + 1 and so on.
bool are_numbered(std::span<const std::string> cells, std::string_view prefix, std::size_t first);

}  // namespace polyad::cli
