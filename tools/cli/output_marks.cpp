#include "output_marks.hpp"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "core/fail.hpp"
#include "io/inflate.hpp"
#include "io/names.hpp"
#include "outputs.hpp"

namespace polyad::cli {
namespace {

// A mark reads "SIZE-CHECKSUM COMMAND", and its first word is called the digest.
constexpr const char* attribute = "user.polyad.output";

std::string list_beside(const std::string& path) {
  return without_links(folder_of(without_links(path))) + "/.polyad-marks";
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

std::pair<std::string, std::string> digest_and_command(std::string_view mark) {
  const std::size_t space = mark.find(' ');
  return {std::string(mark.substr(0, space)), printable(mark.substr(space + 1))};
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
  const std::string mark = digest + ' ' + command_;
  if (fsetxattr(descriptor, attribute, mark.data(), mark.size(), 0) == 0) return;
  // Appending lets several commands share a folder's list.
  std::ofstream(list_beside(path), std::ios::app) << mark + '\n';
}

std::optional<Mark> OutputMarks::find(const std::string& path) {
  std::array<char, 128> text;
  if (const ssize_t size = getxattr(path.c_str(), attribute, text.data(), text.size()); size > 0) {
    const auto [digest, command] =
        digest_and_command({text.data(), static_cast<std::size_t>(size)});
    return Mark{command, digest == digest_of(path)};
  }
  const auto [entry, is_new] = lists_.try_emplace(list_beside(path));
  auto& [name, commands] = *entry;
  if (is_new && holds_data(name)) {
    std::ifstream list(name);
    for (std::string line; std::getline(list, line);) {
      const auto [digest, command] = digest_and_command(line);
      if (commands[digest] != command_) commands[digest] = command;
    }
  }
  const auto found = commands.empty() ? commands.end() : commands.find(digest_of(path));
  return found == commands.end() ? std::nullopt : std::optional(Mark{found->second, true});
}

}  // namespace polyad::cli
