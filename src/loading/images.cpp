// Reading pictures, of which each rank takes one stretch.
#include "loading/images.hpp"

#include <algorithm>

#include "core/watch.hpp"
#include "io/files/spool.hpp"
#include "io/pictures/picture_cache.hpp"
#include "io/pictures/set_checks.hpp"
#include "loading/common_file.hpp"
#include "polyad/inputs.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"
#include "ranks/collective.hpp"

namespace polyad {
namespace {

void require_valid(const ImageOptions& options) {
  require(options.channels >= 0 && options.channels <= 4 && options.channels != 2,
          "pictures have 1, 3 or 4 channels, not ", options.channels);
  require(options.channels != 4 || options.background == Background::automatic,
          "pictures of 4 channels keep their transparency, so they take no --background");
  require(std::min({options.height, options.width, options.crop_height, options.crop_width}) >= 0,
          "a picture's size cannot be negative");
  require(options.white_level >= 0 && options.white_level <= 65535,
          "the white level must be from 1 to 65535, not ", options.white_level);
  require_allowed_size({options.height, options.width}, options);
}

/// A failure to store pixels. Its own type sets it apart from what a progress callback may throw.
struct StoreFailure : Error {
  using Error::Error;
};

template <class Step>
auto storing(const Step& step) try {
  return step();
} catch (const Error& error) {
  throw StoreFailure(error.what());
}

template <class Store>
Bytes convert_into(Store& store, Bytes (Store::*result)(), PictureReader& reader,
                   const PictureLayout& layout) {
  reader.convert(layout, [&](std::string_view pixels) { storing([&] { store.write(pixels); }); });
  return storing([&] { return (store.*result)(); });
}

/// The pixels go to the cache if there is one, or else to a spool. If the cache's disk is full, the
/// spool's often is too, and then they are kept in memory.
Bytes convert(PictureReader& reader, const PictureLayout& layout, PictureCache* cache,
              std::string& cache_problem) {
  try {
    if (cache != nullptr) return convert_into(*cache, &PictureCache::pixels, reader, layout);
  } catch (const StoreFailure& failure) {
    cache->abandon();
    cache_problem = failure.what();
  }
  try {
    Spool spool;
    return convert_into(spool, &Spool::finish, reader, layout);
  } catch (const StoreFailure&) {
    if (cache == nullptr) throw;
  }
  std::string all;
  all.reserve(reader.problems().size() * layout.shape.bytes());
  reader.convert(layout, [&](std::string_view pixels) { all += pixels; });
  return Bytes::holding(std::move(all));
}

/// The ranks exchange what they find, so that all come to the same layout, notes and refusals.
ImageSet read_own_stretch(const PictureSource& source, const ImageOptions& options,
                          PictureCache* cache) {
  const Ranks& ranks = options.ranks;
  const Partition partition = Partition::even(ranks, source.count);
  PictureReader reader(source, partition.first(), partition.last(), options);
  ImageSet set;
  set.source = source.name;
  set.notes = source.notes;
  const auto check_problems = [&] {
    std::vector<std::string> own;
    std::ranges::remove_copy(reader.problems(), std::back_inserter(own), std::string());
    report_corrupt_pictures(source, concatenated(ranks, std::move(own)), options, set);
  };

  const std::vector<PictureGroup> groups = concatenated(ranks, reader.survey());
  if (groups.empty()) check_problems();
  const PictureLayout layout = settle_layout(groups, options, set);
  std::string cache_problem;
  std::optional<Bytes> pixels = reader.view(layout);
  if (!pixels) pixels = convert(reader, layout, cache, cache_problem);
  check_problems();
  report_flaws(source, concatenated(ranks, reader.findings()), groups, options, set);

  for (std::int64_t i = 0; i < partition.count() && !source.files.empty(); ++i) {
    (reader.problems()[i].empty() ? set.files : set.skipped)
        .push_back(source.files[partition.first() + i]);
  }
  const Shape shape{partition.count() - std::ssize(set.skipped), layout.shape.height,
                    layout.shape.width, layout.shape.channels};
  set = with_pixels(std::move(set), shape, *pixels);
  try {
    if (cache != nullptr && cache_problem.empty()) cache->finish(set);
  } catch (const Error& error) {
    cache_problem = error.what();
  }
  if (!cache_problem.empty())
    set.notes.push_back("the decoded pictures are not cached: " + cache_problem);
  return set;
}

ImageSet decode_file(const Bytes& file, const ImageOptions& options, const std::string& name) {
  return read_own_stretch(file_source(file, options.array, name), options, nullptr);
}

ImageSet decode_folder(const std::string& folder, const FolderListing& listing,
                       const ImageOptions& options) {
  std::optional<PictureCache> cache;
  if (!options.cache_folder.empty()) {
    const Partition partition = Partition::even(options.ranks, std::ssize(listing.pictures));
    cache.emplace(folder, listing, partition.first(), partition.last(), options);
  }
  std::optional<ImageSet> set = cache ? cache->load() : std::nullopt;
  if (options.ranks.any(!set))
    return read_own_stretch(folder_source(folder, listing.pictures), options,
                            cache ? &*cache : nullptr);
  require_allowed_size({set->height(), set->width()}, options);
  set->source = folder;
  set->notes.push_back("took the decoded pictures from the cache " + cache->path());
  return std::move(*set);
}

// The pictures themselves are compared only if the ranks have separate copies of them.
void require_same_folder(const std::string& folder, const FolderListing& listing,
                         const Ranks& ranks) {
  ranks.require_same(folder, join_text(listing.pictures.size(), " pictures"));
  const auto fingerprints = concatenated(ranks, std::vector{listing.fingerprint});
  if (std::ranges::count(fingerprints, listing.fingerprint) == ranks.size()) return;
  std::uint64_t hash = 0;
  for (const std::string& name : listing.pictures) {
    hash = digest(join_text(name, '/', file_digest(join_text(folder, '/', name))), hash);
  }
  ranks.require_same(folder, join_text("checksum ", hash));
}

ImageSet read_folder(const std::string& folder, const ImageOptions& options) {
  const FolderListing listing = list_pictures(folder);
  require_same_folder(folder, listing, options.ranks);
  require(!listing.pictures.empty(), folder, " holds no PNG, JPEG, BMP or PNM pictures",
          listing.others.empty() ? "" : "; for an array, name the file itself. It holds: ",
          list_names(listing.others, 6));
  ImageSet set = decode_folder(folder, listing, options);
  if (!listing.copies.empty())
    set.notes.push_back("left out other copies of CelebA's pictures: " +
                        list_names(listing.copies));
  if (!listing.others.empty())
    set.notes.push_back("not pictures: " + list_names(listing.others, 5));
  return set;
}

}  // namespace

ImageSet parse_images(const Bytes& file, const ImageOptions& options, const std::string& name) {
  require_valid(options);
  return together(options.ranks, [&] { return decode_file(file, options, name); });
}

ImageSet images_of_array(const Array& array, const ImageOptions& options, const std::string& name) {
  require_valid(options);
  return read_own_stretch(array_source(array, name), options, nullptr);
}

FolderFiles list_folder_files(const std::string& folder) {
  FolderListing listing = list_pictures(folder);
  return {std::move(listing.pictures), std::move(listing.others)};
}

ImageSet read_images(const std::string& path, const ImageOptions& options) {
  const Stage stage("read pictures");
  require_valid(options);
  return together(options.ranks, [&] {
    const bool is_there = path == "-" || path_exists(path);
    options.ranks.require_same(path, is_folder(path) ? "a folder"
                                     : is_there      ? "a file"
                                                     : "missing");
    return is_folder(path)
               ? read_folder(path, options)
               : decode_file(read_common_file(path, options.ranks), options, display_name(path));
  });
}

}  // namespace polyad
