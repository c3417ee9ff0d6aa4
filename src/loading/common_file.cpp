#include "loading/common_file.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "io/files/inflate.hpp"
#include "io/files/spool.hpp"
#include "polyad/require.hpp"
#include "ranks/collective.hpp"

namespace polyad {
namespace {

constexpr std::size_t piece_bytes = 1 << 20;

bool is_stream(const std::string& path) {
  struct stat status {};
  return path == "-" || (stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode));
}

// Rank 0 reads the stream, and sends it to the others in pieces.
Bytes pass_on(const std::string& path, const Ranks& ranks) {
  const Bytes whole = ranks.rank() == 0 ? read_raw_file(path) : Bytes();
  Spool copy;
  for (std::size_t at = 0;; at += piece_bytes) {
    std::string piece(whole.view.substr(std::min(at, whole.view.size()), piece_bytes));
    broadcast(ranks, 0, piece);
    if (piece.empty()) return ranks.rank() == 0 ? whole : copy.finish();
    if (ranks.rank() > 0) copy.write(piece);
  }
}

// On a shared disk all ranks see the same inode, which saves reading the whole file for a checksum.
bool is_one_file(const std::string& path, const Ranks& ranks) {
  struct stat status {};
  stat(path.c_str(), &status);
  const std::string own =
      join_text(status.st_ino, ' ', status.st_ctim.tv_sec, ' ', status.st_ctim.tv_nsec);
  return std::ranges::count(concatenated(ranks, std::vector{own}), own) == ranks.size();
}

Bytes read_own_copy(const std::string& path, const Ranks& ranks) {
  Bytes bytes = read_raw_file(path);
  ranks.require_same(path, join_text(bytes.view.size(), " bytes"));
  if (!is_one_file(path, ranks))
    ranks.require_same(path, join_text("checksum ", file_digest(path)));
  return bytes;
}

}  // namespace

Bytes read_common_file(const std::string& path, const Ranks& ranks) {
  if (ranks.size() == 1) return read_file(path);
  return together(ranks, [&] {
    bool is_passed_on = is_stream(path);
    broadcast(ranks, 0, is_passed_on);
    const Bytes bytes = is_passed_on ? pass_on(path, ranks) : read_own_copy(path, ranks);
    return is_gzip(bytes.view) ? gunzip(bytes.view, display_name(path)) : bytes;
  });
}

std::uint64_t file_digest(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  std::uint64_t hash = 0;
  std::string piece(1 << 16, 0);
  while (const std::size_t size =
             file ? std::fread(piece.data(), 1, piece.size(), file.get()) : 0) {
    hash = digest({piece.data(), size}, hash);
  }
  return hash;
}

}  // namespace polyad
