// The steps of read_table(), read_images() and read_labels(), for a program that has the bytes
// already, or that must know what it is about to read. polyad.hpp does not include this header.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "polyad/files.hpp"
#include "polyad/images.hpp"
#include "polyad/ranks.hpp"
#include "polyad/table.hpp"

#pragma GCC visibility push(default)
namespace polyad {

/// read_file() on every rank. Throws InputError if their files differ. Standard input or a pipe is
/// read by rank 0, which sends it to the others. Collective.
Bytes read_common_file(const std::string& path, const Ranks& ranks);

/// Whether a file's contents or its name show that it holds pictures rather than a table.
bool holds_pictures(const Bytes& file, const std::string& name);

/// read_table() and read_images() for the contents of one file, which messages call `name`. If the
/// options name several ranks, all must pass the same bytes. The result may view the bytes in
/// place, so they need an `owner` or must outlive it.
Table parse_table(const Bytes& file, const TableOptions& options, const std::string& name);
ImageSet parse_images(const Bytes& file, const ImageOptions& options, const std::string& name);

/// Paths within a folder of pictures, in natural order. Hidden files are left out.
struct FolderFiles {
  std::vector<std::string> pictures;  ///< Those that read_images() would decode.
  std::vector<std::string> others;
};
FolderFiles list_folder_files(const std::string& folder);

/// Where read_labels() looks for the labels of the pictures at this path, if it is given no file.
/// The list ends with the first place that exists.
std::vector<std::string> label_places(const std::string& source);
/// The file of labels that it finds there, or "".
std::string labels_beside(const std::string& source);

/// `polyad vae fill` names a picture by a number, an underscore, this, and more. In a folder within
/// a set, read_labels() takes such a picture's labels from the labels.csv beside it.
inline constexpr std::string_view filled_prefix = "filled-";
bool is_filled_picture(std::string_view file);

}  // namespace polyad
#pragma GCC visibility pop
