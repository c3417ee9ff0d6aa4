#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "io/files/byte_order.hpp"
#include "io/files/inflate.hpp"
#include "io/files/spool.hpp"
#include "io/files/zip.hpp"
#include "io/helpers.hpp"
#include "polyad/files.hpp"
#include "support/file_size_limit.hpp"
#include "testing.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

std::string bytes_with(std::initializer_list<std::pair<std::uint64_t, int>> fields) {
  std::string bytes;
  for (const auto& [value, size] : fields) append_little_endian(bytes, value, size);
  return bytes;
}

/// One stored entry, "abc", with its sizes and the directory's place in zip64 fields.
std::string zip64(std::uint64_t claimed_size) {
  const std::string local = "PK\3\4" + std::string(26, 0) + "abc";
  const std::string entry =
      "PK\1\2" + std::string(12, 0) +
      bytes_with({{0x352441C2, 4}, {~0ULL, 8}, {1, 2}, {28, 2}, {0, 2}, {0, 8}, {~0ULL, 4}}) + "n" +
      bytes_with({{1, 2}, {24, 2}, {claimed_size, 8}, {3, 8}, {0, 8}});
  return local + entry + "PK\6\6" + std::string(28, 0) +
         bytes_with({{1, 8}, {entry.size(), 8}, {local.size(), 8}}) + "PK\6\7" +
         bytes_with({{0, 4}, {local.size() + entry.size(), 8}, {1, 4}}) + "PK\5\6" +
         std::string(18, '\xFF');
}

}  // namespace

TEST_CASE("a file is replaced only by a complete one", "[io]") {
  const TemporaryFolder folder;
  const std::string path = folder.write("model", "earlier"), large(1 << 20, 'x');

  SECTION("without a commit") {
    AtomicFile file(path);
    file.write(large);
  }
  SECTION("on a full disk") {
    const auto write_with_little_room = [&] {
      const FileSizeLimit limit(1000);
      write_file(path, large);
    };
    CHECK_THROWS_WITH(write_with_little_room(), ContainsSubstring("cannot write " + path));
  }
  CHECK(file_bytes(path) == "earlier");
  CHECK(folder.names() == Strings{"model"});
}

TEST_CASE("a kill while saving leaves the earlier file", "[io]") {
  const TemporaryFolder folder;
  const std::string path = folder.write("model", "earlier"), large(1 << 20, 'x');
  const pid_t child = fork();
  if (child == 0) {
    AtomicFile file(path);
    file.write(large);
    raise(SIGKILL);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WTERMSIG(status) == SIGKILL);
  CHECK(file_bytes(path) == "earlier");
}

TEST_CASE("replacing a file keeps its permissions and the links to it", "[io]") {
  const TemporaryFolder folder;
  const std::string path = folder.write("model", "earlier");
  REQUIRE((chmod(path.c_str(), 0600) == 0 && symlink("model", folder.path("link").c_str()) == 0));
  write_file(folder.path("link"), "later");
  struct stat status {};
  stat(path.c_str(), &status);
  CHECK(file_bytes(path) == "later");
  CHECK((status.st_mode & 0777) == 0600);
  CHECK(is_same_file(path, folder.path("link")));
}

TEST_CASE("a batch replaces files only once they are complete", "[io]") {
  const TemporaryFolder folder;
  const std::string path = folder.write("a", "earlier");
  REQUIRE(chmod(path.c_str(), 0600) == 0);
  {
    FileBatch batch;
    batch.add(path, "later");
    const FileSizeLimit limit(1000);
    CHECK_THROWS_WITH(batch.add(folder.path("b"), std::string(2000, 'x')),
                      ContainsSubstring("cannot write"));
  }
  CHECK(file_bytes(path) == "earlier");
  CHECK(folder.names() == Strings{"a"});

  // There are more files than the process may have open.
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit few{100, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &few);
  CHECK_NOTHROW([&] {
    FileBatch batch;
    for (int i = 0; i < 120; ++i) batch.add(folder.path(std::to_string(i)), std::to_string(i));
    batch.add(path, "later");
    batch.commit();
  }());
  setrlimit(RLIMIT_NOFILE, &usual);
  struct stat status {};
  stat(path.c_str(), &status);
  CHECK((status.st_mode & 0777) == 0600);
  CHECK(file_bytes(path) == "later");
  CHECK(file_bytes(folder.path("70")) == "70");
  CHECK(folder.names().size() == 121);
}

TEST_CASE("an output is checked without being touched", "[io]") {
  const TemporaryFolder folder;
  const std::string file = folder.write("file", "kept"), nested = folder.path("a/b/c.csv");
  require_writable(file);
  require_writable(nested);
  CHECK(folder.names() == Strings{"file"});
  CHECK(file_bytes(file) == "kept");
  CHECK_REJECTS(require_writable(folder.path()), "folder");
  CHECK_REJECTS(require_writable(file + "/below"), "cannot write", "file/below");
  CHECK_REJECTS(require_writable(folder.path(std::string(300, 'n'))), "cannot write");
  write_file(nested, "made");
  CHECK(read_file(nested).view == "made");
  CHECK_REJECTS(read_file(folder.path("absent")), "cannot read", "absent");
  CHECK_REJECTS(read_file(folder.path()), "folder");
}

TEST_CASE("a spool keeps its bytes when it moves to disk", "[io]") {
  Spool spool;
  std::string expected;
  for (char letter = 'a'; letter < 'e'; ++letter) {
    const std::string piece(9 << 20, letter);
    spool.write(piece);
    expected += piece;
  }
  const bool is_same = spool.finish().view == expected;
  CHECK(is_same);
}

TEST_CASE("gzip files are read to their last member, and checked", "[io]") {
  std::string expected = "a,b\n", packed = sample("members.csv.gz");
  for (int i = 0; i < 40000; ++i) expected += join_text(i % 7, ',', i % 11, ".5\n");
  const bool is_same = read_file(sample_path("members.csv.gz")).view == expected;
  CHECK(is_same);
  CHECK(checksum("123456789") == 0xCBF43926);
  CHECK_REJECTS(gunzip(packed.substr(0, 600), "t.gz"), "t.gz is cut short");
  CHECK_REJECTS(gunzip(packed.substr(0, packed.size() - 2), "t.gz"), "t.gz is cut short");
  CHECK_REJECTS(gunzip(packed + "more", "t.gz"), "other data");
  packed[packed.size() - 6] ^= 1;
  CHECK_REJECTS(gunzip(packed, "t.gz"), "checksum");
}

TEST_CASE("gzip data that grows beyond reason is refused", "[io]") {
  const std::string four_mebibytes = sample("zeros.gz");
  std::string packed;
  for (int member = 0; member < 1000; ++member) packed += four_mebibytes;
  CHECK(gunzip(four_mebibytes, "t.gz").view.size() == 4 << 20);
  CHECK_REJECTS(gunzip(packed, "t.gz"), "t.gz", "200 times");
}

TEST_CASE("zip64 fields are followed, within the limit on growth", "[io]") {
  const Bytes archive = Bytes::holding(zip64(3));
  const std::vector<ZipEntry> entries = list_zip(archive.view, "a.npz");
  REQUIRE(entries.size() == 1);
  CHECK(extract_zip(archive, entries[0], "a.npz").view == "abc");
  CHECK_REJECTS(list_zip(zip64(1ULL << 40), "a.npz"), "a.npz", "limit");
}
