// Reading whole files, and writing them so that a crash or a full disk loses nothing.
// polyad.hpp does not include this header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "polyad/shape.hpp"

#pragma GCC visibility push(default)
namespace polyad {

/// Bytes that never change, on the heap or mapped from a file. Copies share them.
struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;

  static Bytes holding(std::string text);  ///< Takes over the string.
};

/// Views values as their bytes in memory, for writing them.
template <class T>
std::string_view as_text(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// A file's contents, unpacked if gzipped. "-" is standard input. Large files are mapped.
Bytes read_file(const std::string& path);
Bytes read_raw_file(const std::string& path);  ///< The same, without unpacking.
/// The path, or "standard input".
std::string display_name(const std::string& path);

/// The CRC-32 of gzip, zip and PNG. `before` is that of the bytes that came earlier.
std::uint32_t checksum(std::string_view bytes, std::uint32_t before = 0);

bool path_exists(const std::string& path);
bool is_folder(const std::string& path);
/// Whether both paths lead to one existing file, through any links.
bool is_same_file(const std::string& first, const std::string& second);
/// Ignores the path's case, so has_extension("a.PNG", ".png") is true.
bool has_extension(std::string_view path, std::string_view extension);

/// Whether the path is "-" or "/dev/stdout".
bool is_standard_output(const std::string& path);
/// Throws InputError if no file can be written there. Call it before long work. Changes nothing.
void require_writable(const std::string& path);

/// Writes a draft, which commit() syncs and renames into place. Without a commit, any earlier file
/// stays as it was. Missing folders are made. "-", pipes and devices are written directly.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);  ///< Buffered.
  void commit();
  int descriptor() const { return descriptor_; }  ///< For setting the draft's attributes.

 private:
  friend class FileBatch;
  void flush();
  void publish();
  [[noreturn]] void fail() const;

  std::string path_, target_, temporary_, buffer_;
  int descriptor_ = -1;
};

/// Writes a whole file through an AtomicFile.
void write_file(const std::string& path, std::string_view bytes);

/// What precedes the row-major values in an NPY file, for writing an array in pieces. `type` is
/// NumPy's name for the element type, such as "<f8".
std::string npy_header(std::string_view type, const Shape& shape);

/// Writes many small files. Waiting for the disk takes far longer than writing one of them, so new
/// files are not synced at all, and those that replace earlier files are synced together.
class FileBatch {
 public:
  /// Returns the draft, which a later add() or commit() syncs and renames.
  const AtomicFile& add(const std::string& path, std::string_view bytes);
  void commit();

 private:
  std::vector<std::unique_ptr<AtomicFile>> drafts_;
};

}  // namespace polyad
#pragma GCC visibility pop
