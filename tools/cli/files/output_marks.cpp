#include "cli/files/output_marks.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "cli/files/outputs.hpp"
#include "polyad/files.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

// A mark reads "DIGEST INODE-PLACE COMMAND". See digest_of() and place_of().
constexpr const char* attribute = "user.polyad.output";

std::string list_beside(const std::string& path) {
  return std::filesystem::path(resolved(path)).replace_filename(".polyad-marks");
}

// The file is read in pieces, since a mapping of all of it would count as the command's memory.
std::string digest_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::array<char, 65536> piece;
  std::size_t size = 0;
  std::uint32_t sum = 0;
  while (const auto count = file.read(piece.data(), piece.size()).gcount()) {
    sum = checksum({piece.data(), static_cast<std::size_t>(count)}, sum);
    size += count;
  }
  return join_text(size, '-', sum);
}

ino_t inode_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

// Identifies a file's folder and name. The folder is given by its inode, so that renaming it does
// not make its files count as moved.
std::string place_of(const std::string& path) {
  const std::filesystem::path file(path);
  return join_text(inode_of(file.has_parent_path() ? file.parent_path() : "."), '-',
                   checksum(file.filename().string()));
}

Mark parse(std::string_view text, const std::string& digest, const std::string& path) {
  const std::string_view origin = text.substr(text.find(' ') + 1);
  const std::string same_file = join_text(inode_of(path), '-');
  Mark mark{printable(origin.substr(origin.find(' ') + 1)), text.starts_with(digest + ' ')};
  if (!origin.starts_with(same_file + place_of(path) + ' '))
    mark.place = origin.starts_with(same_file) ? Mark::Place::moved : Mark::Place::copy;
  return mark;
}

}  // namespace

void OutputMarks::add(const std::string& path) const {
  if (!holds_data(path)) return;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  store(descriptor, path, digest_of(path));
  close(descriptor);
}

void OutputMarks::add(const AtomicFile& draft, const std::string& path,
                      std::string_view bytes) const {
  store(draft.descriptor(), path, join_text(bytes.size(), '-', checksum(bytes)));
}

void OutputMarks::store(int descriptor, const std::string& path, const std::string& digest) const {
  struct stat status {};
  fstat(descriptor, &status);
  const std::string mark =
      join_text(digest, ' ', status.st_ino, '-', place_of(path), ' ', command_);
  if (fsetxattr(descriptor, attribute, mark.data(), mark.size(), 0) == 0) return;
  // Appending lets several commands share a folder's list.
  std::ofstream(list_beside(path), std::ios::app) << mark + '\n';
}

std::optional<Mark> OutputMarks::find(const std::string& path) {
  std::array<char, 128> text;
  if (const ssize_t size = getxattr(path.c_str(), attribute, text.data(), text.size()); size > 0)
    return parse({text.data(), static_cast<std::size_t>(size)}, digest_of(path), path);
  const auto [entry, is_new] = lists_.try_emplace(list_beside(path));
  auto& [name, lines] = *entry;
  if (is_new && holds_data(name)) {
    std::ifstream list(name);
    for (std::string line; std::getline(list, line);) lines.insert(line);
  }
  if (lines.empty()) return std::nullopt;
  // Several lines may have this digest. Prefer one for this very file, and from this command.
  const std::string digest = digest_of(path);
  const std::string here = join_text(digest, ' ', inode_of(path), '-', place_of(path), ' ');
  for (const std::string& start : {here + command_, here, digest + ' '}) {
    const auto line = lines.lower_bound(start);
    if (line != lines.end() && line->starts_with(start)) return parse(*line, digest, path);
  }
  return std::nullopt;
}

}  // namespace polyad::cli
