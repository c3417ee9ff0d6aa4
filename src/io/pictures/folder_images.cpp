#include <algorithm>

#include "core/fail.hpp"
#include "io/names.hpp"
#include "io/pictures/folder.hpp"
#include "io/pictures/picture_source.hpp"
#include "loading/common_file.hpp"

namespace polyad {
namespace {

void name_pictures(const PictureSource& source, const FolderListing& listing, ImageSet& set) {
  for (std::int64_t i = 0; i < std::ssize(source.problems); ++i) {
    if (!source.problems[i].empty()) set.notes.push_back("skipped: " + source.problems[i]);
    if (!source.shares.owns(i)) continue;
    (source.problems[i].empty() ? set.files : set.skipped).push_back(listing.pictures[i]);
  }
}

PictureSource folder_source(const std::string& folder, const FolderListing& listing,
                            const Shares& shares, const ImageOptions& options) {
  const auto open = [&](std::int64_t index, auto parse) {
    return parse(read_file(folder + '/' + listing.pictures[index]).view, listing.pictures[index]);
  };
  PictureSource source{std::vector<PictureShape>(listing.pictures.size()),
                       std::vector<std::string>(listing.pictures.size()),
                       [open](std::int64_t index) { return open(index, decode_picture); }, shares};
  for (std::int64_t first = shares.first(); first < shares.last(); first += 1024) {
    const std::int64_t last = std::min(first + 1024, shares.last());
    source.try_each(first, last,
                    [&](std::int64_t index) { source.shapes[index] = open(index, peek_picture); });
    if (options.progress)
      options.progress({"checking pictures", last - shares.first(), shares.count()});
  }
  source.shapes = concatenated(shares.ranks(), shares.own_part(source.shapes));
  source.pool_problems();
  if (source.sound_count() == 0) source.require_sound(options, folder);
  return source;
}

/// Why the cache cannot be written, or "".
std::string cache_problem(const PictureCache& cache) try {
  require_writable(cache.path());
  return "";
} catch (const InputError& error) {
  return error.what();
}

ImageSet decode_folder(const std::string& folder, const FolderListing& listing,
                       const ImageOptions& options) {
  const Shares shares = Shares::even(options.ranks, std::ssize(listing.pictures));
  const FolderListing own{shares.own_part(listing.pictures), {}, listing.fingerprint};
  const PictureCache cache(folder, own, options);
  const bool wants_cache = !options.cache_folder.empty();
  if (auto set = wants_cache ? cache.load() : std::nullopt; !on_any_rank(options.ranks, !set)) {
    set->notes.push_back("took the decoded pictures from the cache " + cache.path());
    return std::move(*set);
  }
  PictureSource source = folder_source(folder, listing, shares, options);
  ImageSet set;
  set.source = folder;
  const std::string problem = wants_cache ? cache_problem(cache) : "";
  if (!wants_cache || !problem.empty()) {
    if (wants_cache) set.notes.push_back("the decoded pictures are not cached: " + problem);
    set = convert_in_spool(source, options, std::move(set));
    name_pictures(source, listing, set);
    return set;
  }
  const PictureShape target = target_shape(source, options, set);
  AtomicFile file(cache.path());
  cache.tidy();
  convert_all(source, target, options, [&](std::string_view picture) { file.write(picture); });
  source.require_sound(options, folder);
  name_pictures(source, listing, set);
  file.write(cache.trailer(set_shape(source.own_sound_count(), target), set));
  file.commit();
  std::optional<ImageSet> cached = cache.load();
  if (!cached)
    throw Error(join_text("the cache ", cache.path(), " changed while in use; run again"));
  return std::move(*cached);
}

// The pictures themselves are compared only if the ranks have separate copies of them.
void require_same_folder(const std::string& folder, const FolderListing& listing,
                         const Ranks& ranks) {
  require_same(ranks, folder, join_text(listing.pictures.size(), " pictures"));
  const auto fingerprints = concatenated(ranks, std::vector{listing.fingerprint});
  if (std::ranges::count(fingerprints, listing.fingerprint) == ranks.size()) return;
  std::uint64_t hash = 0;
  for (const std::string& name : listing.pictures) {
    hash = digest(join_text(name, '/', file_digest(join_text(folder, '/', name))), hash);
  }
  require_same(ranks, folder, join_text("checksum ", hash));
}

}  // namespace

ImageSet read_folder(const std::string& folder, const ImageOptions& options) {
  const FolderListing listing = list_pictures(folder);
  require_same_folder(folder, listing, options.ranks);
  require(!listing.pictures.empty(), folder, " holds no PNG, JPEG, BMP or PNM pictures",
          listing.others.empty() ? "" : "; for an array, name the file itself. It holds: ",
          list_names(listing.others, 6));
  ImageSet set = decode_folder(folder, listing, options);
  set.source = folder;
  if (!listing.others.empty())
    set.notes.push_back("not pictures: " + list_names(listing.others, 5));
  return set;
}

}  // namespace polyad
