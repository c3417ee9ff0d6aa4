// Arrays as files store them: NPY, NPZ and IDX.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "polyad/files.hpp"
#include "polyad/shape.hpp"

namespace polyad {

struct ElementType {
  /// NumPy's letters: b(oolean), i, u, f, S (bytes) and U (UTF-32). 'B' is bfloat16.
  char kind = 'f';
  std::int64_t size = 8;
  bool big_endian = false;

  bool is_text() const { return kind == 'S' || kind == 'U'; }
  bool operator==(const ElementType&) const = default;
};

/// For example "f32" or "u8".
std::string to_string(const ElementType& type);

/// Elements of any alignment, a fixed number of bytes apart.
struct Elements {
  const char* start = nullptr;
  std::int64_t stride = 0;
  ElementType type;

  /// Converts `count` numbers from the one at `first`, and writes them `out_stride` apart.
  void copy(std::int64_t first, std::int64_t count, double* out, std::int64_t out_stride = 1) const;
  /// Text or a number, as UTF-8.
  std::string text(std::int64_t index) const;
};

struct Array {
  Bytes data;  ///< Exactly the elements.
  ElementType type;
  Shape shape;
  bool fortran_order = false;
  std::string name;  ///< Within an NPZ file.

  /// Takes the elements from `offset` to the end of the file. Throws unless their count is right.
  void take_data(const Bytes& file, std::size_t offset, std::string_view source);
  /// One column of a [rows, columns] array, or the whole of a [rows] one.
  Elements column(std::int64_t index) const;
};

bool is_npy(std::string_view bytes);
Array parse_npy(const Bytes& file, std::string_view source);

bool is_idx(std::string_view bytes);
Array parse_idx(const Bytes& file, std::string_view source);

struct ArrayFile {
  std::string format;  ///< "NPY", "IDX" or "NPZ".
  std::vector<Array> arrays;
  std::vector<std::string> notes;  ///< The entries of an NPZ file that cannot be read.
};

/// Nothing if the bytes are in none of the three formats. `wanted` picks one array of an NPZ file.
std::optional<ArrayFile> parse_arrays(const Bytes& file, std::string_view wanted,
                                      std::string_view source);

}  // namespace polyad
