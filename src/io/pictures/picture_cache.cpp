#include "io/pictures/picture_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <set>
#include <utility>

#include "core/hash.hpp"
#include "io/files/byte_order.hpp"
#include "io/files/descriptor.hpp"
#include "io/files/paths.hpp"
#include "polyad/json.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

constexpr std::string_view cache_extension = ".pictures";
constexpr int cache_version = 3;  // Raise it whenever decoding would give other pixels.

/// In a shared folder, anyone could have put a file or a link under an entry's name.
bool is_own_file(const std::string& path, struct stat& status) {
  return lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid();
}

/// Removes the entries that nobody has used for a month, and makes the others private. The folder
/// becomes private too, unless it also serves for other things, as /tmp and ~/.cache do.
void tidy(const std::string& folder) {
  constexpr std::time_t month = std::time_t{30} * 24 * 3600;
  struct stat status {};
  if (!is_folder(folder) || access(folder.c_str(), R_OK) != 0) return;
  bool holds_others = false;
  for (const std::string& name : entries_of(folder)) {
    const std::string entry = join_text(folder, '/', name);
    if (!name.ends_with(cache_extension) ||
        name.find_first_not_of("0123456789") != name.size() - cache_extension.size() ||
        !is_own_file(entry, status)) {
      holds_others = holds_others || (name != "." && name != ".." && !name.starts_with(".polyad-"));
    } else if (std::time(nullptr) - status.st_mtime > month) {
      unlink(entry.c_str());
    } else if ((status.st_mode & 077) != 0) {
      chmod(entry.c_str(), 0600);
    }
  }
  const std::string real = without_links(folder);
  if ((real.ends_with("/polyad") || (!holds_others && !real.ends_with("/.cache"))) &&
      stat(real.c_str(), &status) == 0 && status.st_uid == geteuid() &&
      (status.st_mode & S_ISVTX) == 0 && (status.st_mode & 077) != 0)
    chmod(real.c_str(), 0700);
}

void make_private_folders(const std::string& path) {
  if (path_exists(path) || folder_of(path) == path) return;
  make_private_folders(folder_of(path));
  mkdir(path.c_str(), 0700);
}

}  // namespace

PictureCache::PictureCache(const std::string& folder, const FolderListing& listing,
                           std::int64_t first, std::int64_t last, const ImageOptions& options)
    : listing_(listing), first_(first), last_(last) {
  const Shape settings{cache_version,
                       options.height,
                       options.width,
                       options.crop_height,
                       options.crop_width,
                       options.channels,
                       static_cast<int>(options.background),
                       options.skip_corrupt ? 1 : 0,
                       options.white_level,
                       options.allow_full_range ? 1 : 0,
                       options.keep_alpha ? 1 : 0};
  // An entry for a whole folder is named without its range. So when pictures are added, the new
  // entry replaces the old one.
  const bool is_whole = last - first == std::ssize(listing.pictures);
  const std::string range = is_whole ? "" : join_text(first, '-', last);
  path_ = join_text(options.cache_folder, '/',
                    hash_text(join_text(without_links(folder), settings, range)), cache_extension);
  tidy(options.cache_folder);
}

PictureCache::~PictureCache() { abandon(); }

std::optional<ImageSet> PictureCache::load() const try {
  struct stat status {};
  if (!is_own_file(path_, status)) return std::nullopt;
  const Bytes bytes = read_raw_file(path_);
  const FieldReader file{bytes.view, path_};
  const std::uint64_t length = file.integer(bytes.view.size() - 8, 8);
  const std::uint64_t pixel_bytes = bytes.view.size() - 8 - length;
  const Json description = Json::parse(file.slice(pixel_bytes, length));
  if (description.at("fingerprint").as_string() != std::to_string(listing_.fingerprint))
    return std::nullopt;

  ImageSet set;
  set.notes = description.at("notes").as_strings();
  set.warnings = description.at("warnings").as_strings();
  set.white_level = description.at("white_level").as_integer();
  std::set<std::int64_t> skipped;
  for (const Json& index : description.at("skipped").items()) skipped.insert(index.as_integer());
  for (std::int64_t i = first_; i < last_; ++i)
    (skipped.contains(i) ? set.skipped : set.files).push_back(listing_.pictures[i]);
  Shape shape{std::ssize(set.files)};
  for (const Json& extent : description.at("shape").items()) shape.push_back(extent.as_integer());
  utimensat(AT_FDCWD, path_.c_str(), nullptr, 0);
  return with_pixels(std::move(set), shape, {bytes.view.substr(0, pixel_bytes), bytes.owner});
} catch (const InputError&) {
  return std::nullopt;
}

// The old file is unlinked and never overwritten, since another run may have mapped it.
void PictureCache::create() {
  if (descriptor_ >= 0) return;
  make_private_folders(folder_of(path_));
  unlink(path_.c_str());
  descriptor_ = open(path_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor_ < 0) throw Error(join_text("cannot write ", path_, ": ", system_reason()));
}

void PictureCache::write(std::string_view pixels) {
  create();
  write_all(descriptor_, pixels, path_);
  size_ += pixels.size();
}

Bytes PictureCache::pixels() {
  create();
  // The JSON at the end marks the file as complete, so the pixels must reach the disk before it.
  if (fsync(descriptor_) != 0)
    throw Error(join_text("cannot write ", path_, ": ", system_reason()));
  return size_ == 0 ? Bytes() : map_file(descriptor_, size_, path_);
}

void PictureCache::finish(const ImageSet& set) {
  std::vector<std::int64_t> skipped;
  skipped.reserve(set.skipped.size());
  for (const std::string& name : set.skipped) {
    skipped.push_back(std::ranges::lower_bound(listing_.pictures, name, natural_less) -
                      listing_.pictures.begin());
  }
  std::string text =
      Json::object({{"fingerprint", std::to_string(listing_.fingerprint)},
                    {"shape", std::vector{set.height(), set.width(), set.channels()}},
                    {"white_level", set.white_level},
                    {"skipped", skipped},
                    {"notes", set.notes},
                    {"warnings", set.warnings}})
          .dump();
  append_little_endian(text, text.size(), 8);
  write_all(descriptor_, text, path_);
  close(std::exchange(descriptor_, -1));
}

void PictureCache::abandon() {
  if (descriptor_ < 0) return;
  close(std::exchange(descriptor_, -1));
  unlink(path_.c_str());
}

ImageSet with_pixels(ImageSet description, const Shape& shape, const Bytes& pixels) {
  ImageSet set(shape,
               {reinterpret_cast<const std::uint8_t*>(pixels.view.data()), pixels.view.size()},
               pixels.owner);
  set.source = std::move(description.source);
  set.files = std::move(description.files);
  set.skipped = std::move(description.skipped);
  set.notes = std::move(description.notes);
  set.warnings = std::move(description.warnings);
  set.white_level = description.white_level;
  return set;
}

}  // namespace polyad
