// Writing files so that a crash or a full disk loses nothing.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <set>

#include "core/watch.hpp"
#include "io/files/descriptor.hpp"
#include "io/files/paths.hpp"
#include "polyad/files.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

constexpr std::size_t buffer_bytes = 1 << 18;

[[noreturn]] void refuse(const std::string& path) {
  reject("cannot write ", path, ": ", system_reason());
}

/// Whether it is a pipe or a device, which cannot be replaced. Throws if it may not be written.
bool is_stream(const std::string& path) {
  if (is_standard_output(path)) return true;
  require(!path.empty(), "an output's name is empty");
  require(!path.ends_with('/') && !is_folder(path), "cannot write ", path,
          ": it is a folder; name a file in it");
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) refuse(path);
    return false;
  }
  if (access(path.c_str(), W_OK) != 0) refuse(path);
  return !S_ISREG(status.st_mode);
}

std::string unused_name(const std::string& folder) {
  static std::atomic<std::int64_t> counter = 0;
  std::string name;
  do {
    name = join_text(folder, "/.polyad-", getpid(), '-', counter++, ".tmp");
  } while (path_exists(name));
  return name;
}

/// Where the system allows it, the draft has no name until it is complete. A program that is killed
/// while writing then leaves nothing behind.
int open_draft(const std::string& folder, std::string& name) {
#ifdef O_TMPFILE
  if (path_exists("/proc/self/fd")) {
    const int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor >= 0) return descriptor;
  }
#endif
  name = unused_name(folder);
  return open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
}

bool name_draft(int descriptor, const std::string& folder, std::string& name) {
  if (!name.empty()) return true;
  name = unused_name(folder);
  const std::string handle = join_text("/proc/self/fd/", descriptor);
  if (linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  name.clear();
  return false;
}

/// Makes a rename last through a power cut. Some file systems cannot do this, so errors are
/// ignored.
void sync_folder(const std::string& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

/// Syncs the whole file system that holds this file. Returns false where that cannot be done.
bool sync_file_system([[maybe_unused]] int descriptor) {
#ifdef __linux__
  return syncfs(descriptor) == 0;
#else
  return false;
#endif
}

}  // namespace

bool is_standard_output(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

void require_writable(const std::string& path) {
  if (is_stream(path)) return;
  std::string folder = folder_of(without_links(path)), name;
  while (!path_exists(folder) && folder_of(folder) != folder) folder = folder_of(folder);
  const int descriptor = open_draft(folder, name);
  if (descriptor < 0) refuse(path);
  const bool has_room = ::write(descriptor, "x", 1) == 1;
  const std::string reason = system_reason();
  close(descriptor);
  if (!name.empty()) unlink(name.c_str());
  require(has_room, "cannot write ", path, ": ", reason);
}

AtomicFile::AtomicFile(const std::string& path) : path_(path == "-" ? "standard output" : path) {
  if (is_standard_output(path)) {
    std::fflush(stdout);
    descriptor_ = dup(STDOUT_FILENO);
  } else if (is_stream(path)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    make_folders(folder_of(path));
    target_ = without_links(path);  // A link stays, and what it points to is replaced.
    descriptor_ = open_draft(folder_of(target_), temporary_);
  }
  if (descriptor_ < 0) refuse(path_);
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() <= buffer_bytes) {
    buffer_ += bytes;
    return;
  }
  write_all(descriptor_, buffer_, path_);
  buffer_.clear();
  write_all(descriptor_, bytes, path_);
}

void AtomicFile::commit() {
  const Stage stage("write and sync a file");
  flush();
  if (target_.empty()) return;
  if (fsync(descriptor_) != 0) fail();
  publish();
  sync_folder(folder_of(target_));
}

void AtomicFile::flush() {
  write_all(descriptor_, buffer_, path_);
  buffer_.clear();
  struct stat earlier {};
  if (stat(target_.c_str(), &earlier) == 0) fchmod(descriptor_, earlier.st_mode & 0777);
}

void AtomicFile::publish() {
  if (!name_draft(descriptor_, folder_of(target_), temporary_) ||
      std::rename(temporary_.c_str(), target_.c_str()) != 0) {
    fail();
  }
  temporary_.clear();
}

void AtomicFile::fail() const {
  throw Error(join_text("cannot write ", path_, ": ", system_reason()));
}

const AtomicFile& FileBatch::add(const std::string& path, std::string_view bytes) {
  // Each draft holds a descriptor until it is renamed.
  if (std::ssize(drafts_) >= std::clamp(sysconf(_SC_OPEN_MAX) / 2, 1L, 2048L)) commit();
  auto draft = std::make_unique<AtomicFile>(path);
  write_all(draft->descriptor_, bytes, draft->path_);
  draft->flush();
  return *drafts_.emplace_back(std::move(draft));
}

void FileBatch::commit() {
  const Stage stage("write and sync a file");
  std::erase_if(drafts_, [](const auto& draft) { return draft->target_.empty(); });
  // A crash cannot lose earlier data through a new file, so only replacements are synced.
  std::vector<const AtomicFile*> replacing;
  for (const auto& draft : drafts_) {
    if (path_exists(draft->target_)) replacing.push_back(draft.get());
  }
  // Syncing the file system also waits for other jobs' writes, so it pays only for many files.
  const bool syncs_together = replacing.size() > 64;
  std::set<std::string> folders;
  std::string synced_folder;
  for (const AtomicFile* draft : replacing) {
    const std::string folder = folder_of(draft->target_);
    folders.insert(folder);
    if (folder == synced_folder) continue;
    if (syncs_together && sync_file_system(draft->descriptor_)) {
      synced_folder = folder;
    } else if (fsync(draft->descriptor_) != 0) {
      draft->fail();
    }
  }
  for (const auto& draft : drafts_) draft->publish();
  drafts_.clear();
  for (const std::string& folder : folders) sync_folder(folder);
}

void write_file(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace polyad
