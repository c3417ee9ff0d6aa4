// Reading whole files, and questions about paths.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <utility>

#include "io/files/descriptor.hpp"
#include "io/files/inflate.hpp"
#include "io/files/paths.hpp"
#include "io/files/spool.hpp"
#include "polyad/files.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

constexpr std::size_t most_bytes_on_heap = 32 << 20;
constexpr off_t least_bytes_to_map = 1 << 20;

class InputFile {
 public:
  explicit InputFile(const std::string& path)
      : name_(display_name(path)),
        descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail();
  }
  ~InputFile() { close(descriptor_); }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  Bytes contents() const {
    struct stat status {};
    if (fstat(descriptor_, &status) != 0) fail();
    require(!S_ISDIR(status.st_mode), name_, " is a folder, not a file");
    require(isatty(descriptor_) == 0, name_, " is a terminal; pipe the data in, or name a file");
    require(!S_ISCHR(status.st_mode) || name_ == display_name("-"), name_, " is not a file");
    if (status.st_size >= least_bytes_to_map && lseek(descriptor_, 0, SEEK_CUR) == 0) {
      return map_file(descriptor_, status.st_size, name_);
    }
    Spool spool;
    std::array<char, 65536> piece;
    while (const ssize_t size = read(descriptor_, piece.data(), piece.size())) {
      if (size < 0 && errno != EINTR) fail();
      if (size > 0) spool.write({piece.data(), static_cast<std::size_t>(size)});
    }
    return spool.finish();
  }

 private:
  [[noreturn]] void fail() const { reject("cannot read ", name_, ": ", system_reason()); }

  std::string name_;
  int descriptor_;
};

/// /var/tmp comes before /tmp, which is often held in memory.
std::string temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  if (chosen != nullptr && *chosen != 0) return chosen;
  return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

std::string temporary_description() {
  return join_text("a temporary file in ", temporary_folder(), " (TMPDIR chooses the folder)");
}

/// The name is removed at once, so the file disappears however the program ends.
int open_nameless_file() {
  std::string path = temporary_folder() + "/polyad-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) {
    const std::string reason = system_reason();
    throw Error(join_text("cannot make ", temporary_description(), ": ", reason));
  }
  unlink(path.c_str());
  return descriptor;
}

}  // namespace

Bytes Bytes::holding(std::string text) {
  auto owner = std::make_shared<const std::string>(std::move(text));
  return {*owner, owner};
}

Bytes read_raw_file(const std::string& path) {
  require(!path.empty(), "a file's name is empty");
  return InputFile(path).contents();
}

Bytes read_file(const std::string& path) {
  const Bytes bytes = read_raw_file(path);
  return is_gzip(bytes.view) ? gunzip(bytes.view, display_name(path)) : bytes;
}

std::string display_name(const std::string& path) { return path == "-" ? "standard input" : path; }

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_folder(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

bool is_same_file(const std::string& first, const std::string& second) {
  struct stat a {};
  struct stat b {};
  return stat(first.c_str(), &a) == 0 && stat(second.c_str(), &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/', path.find_last_not_of('/'));
  return slash == std::string::npos ? "." : path.substr(0, std::max<std::size_t>(slash, 1));
}

std::string without_links(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

void make_folders(const std::string& path) {
  if (path.empty() || is_folder(path)) return;
  if (const std::string parent = folder_of(path); parent != path) make_folders(parent);
  if (mkdir(path.c_str(), 0777) == 0) return;
  const std::string reason = errno == EEXIST ? "a file has that name" : system_reason();
  require(is_folder(path), "cannot make the folder ", path, ": ", reason);
}

bool has_extension(std::string_view path, std::string_view extension) {
  return path.size() >= extension.size() &&
         fold_name(path.substr(path.size() - extension.size())) == extension;
}

Spool::~Spool() {
  if (descriptor_ >= 0) close(descriptor_);
}

void Spool::write(std::string_view bytes) {
  size_ += bytes.size();
  if (size_ <= most_bytes_on_heap) {
    buffer_ += bytes;
    return;
  }
  if (descriptor_ < 0) descriptor_ = open_nameless_file();
  const std::string name = temporary_description();
  write_all(descriptor_, std::exchange(buffer_, {}), name);
  write_all(descriptor_, bytes, name);
}

Bytes Spool::finish() {
  return descriptor_ < 0 ? Bytes::holding(std::move(buffer_))
                         : map_file(descriptor_, size_, temporary_description());
}

}  // namespace polyad
