#include "io/pictures/folder.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "core/hash.hpp"
#include "io/files/descriptor.hpp"
#include "io/files/file_kind.hpp"
#include "io/files/limits.hpp"
#include "io/text/cells.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

/// CelebA comes with three copies of its pictures, under the same names. The best comes first.
constexpr auto celeba_copies =
    std::to_array<std::string_view>({"img_align_celeba", "img_align_celeba_png",
                                     "img_align_celeba_png.7z", "img_celeba", "img_celeba.7z"});

bool is_hidden(std::string_view name) {
  static const std::vector<std::string> system_files{"Thumbs.db", "desktop.ini", "__MACOSX",
                                                     "@eaDir", "$RECYCLE.BIN"};
  return name.starts_with('.') || is_one_of(name, system_files);
}

class FolderWalker {
 public:
  explicit FolderWalker(const std::string& root) : root_(root + '/') {}

  void walk(const std::string& prefix, FolderListing& listing) {
    struct stat status {};
    stat((root_ + prefix).c_str(), &status);
    const std::pair identity(status.st_dev, status.st_ino);
    if (!ancestors_.insert(identity).second) return;  // A link back to a folder above.
    require(ancestors_.size() <= limits::folder_depth, root_, " is nested beyond the limit of ",
            limits::folder_depth, " folders");
    std::vector<std::string> names = entries_of(root_ + prefix);
    const std::size_t earlier = listing.pictures.size();
    for (const std::string_view copy : celeba_copies) {
      if (std::erase(names, copy) == 0) continue;
      if (listing.pictures.size() == earlier) {
        visit(join_text(prefix, copy), listing);
      } else {
        listing.copies.push_back(join_text(prefix, copy));
      }
    }
    for (const std::string& name : names) {
      if (!is_hidden(name)) visit(prefix + name, listing);
    }
    ancestors_.erase(identity);
  }

 private:
  void visit(const std::string& path, FolderListing& listing) {
    struct stat status {};
    const bool exists = stat((root_ + path).c_str(), &status) == 0;
    if (exists && S_ISDIR(status.st_mode)) {
      walk(path + '/', listing);
    } else if (has_picture_extension(path) && (!exists || S_ISREG(status.st_mode))) {
      listing.pictures.push_back(path);
      listing.fingerprint +=
          hash_text(join_text(path, '/', status.st_size, '/', status.st_ino, '/',
                              status.st_ctim.tv_sec, '/', status.st_ctim.tv_nsec));
    } else {
      listing.others.push_back(path);
    }
  }

  std::string root_;
  std::set<std::pair<dev_t, ino_t>> ancestors_;
};

}  // namespace

std::vector<std::string> entries_of(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
  if (!stream) reject("cannot read the folder ", folder, ": ", system_reason());
  std::vector<std::string> names;
  while (const dirent* entry = readdir(stream.get())) names.emplace_back(entry->d_name);
  return names;
}

FolderListing list_pictures(const std::string& folder) {
  FolderListing listing;
  FolderWalker(folder).walk("", listing);
  std::ranges::sort(listing.pictures, natural_less);
  std::ranges::sort(listing.others, natural_less);
  return listing;
}

}  // namespace polyad
