#include "io/pictures/set_checks.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "io/files/limits.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

const char* name_of(Background background) {
  constexpr std::array names{"white", "black", "ignore", "grey", "white"};
  return names.at(static_cast<std::size_t>(background));
}

/// How many pictures have a shape that passes the test.
template <class Test>
std::int64_t count_with(const std::vector<PictureGroup>& groups, const Test& test) {
  std::int64_t count = 0;
  for (const PictureGroup& group : groups)
    count += std::invoke(test, group.shape) ? group.count : 0;
  return count;
}

/// The commonest size. Among equally common ones, the middle one by area.
PictureShape usual_shape(const std::vector<PictureGroup>& groups, std::vector<std::string>& notes) {
  std::map<std::array<std::int64_t, 3>, std::int64_t> counts;
  std::int64_t most = 0, channels = 1;
  for (const auto& [shape, count, greatest, transparent] : groups) {
    most = std::max(most, counts[{shape.height * shape.width, shape.height, shape.width}] += count);
    channels = std::max(channels, shape.colours());
  }
  std::vector<PictureShape> commonest;
  for (const auto& [size, count] : counts) {
    if (count == most) commonest.push_back({size[1], size[2], channels});
  }
  if (counts.size() > 1) {
    const auto smallest = counts.begin()->first, largest = counts.rbegin()->first;
    notes.push_back(join_text("the pictures come in ", counts.size(), " sizes, from ",
                              PictureShape{smallest[1], smallest[2]}, " to ",
                              PictureShape{largest[1], largest[2]}));
  }
  return commonest[(commonest.size() - 1) / 2];
}

std::int64_t find_white_level(const std::vector<PictureGroup>& groups, std::int64_t given,
                              std::vector<std::string>& warnings) {
  int greatest = -1, greatest_deep = -1;
  for (const PictureGroup& group : groups) {
    int& of_its_depth = group.shape.is_deep ? greatest_deep : greatest;
    of_its_depth = std::max(of_its_depth, group.greatest);
  }
  if (given > 0) {
    // `greatest` can pass the given level only with allow_full_range, which lets the values
    // overrule it.
    if (greatest <= given) return given;
    warnings.push_back(join_text("the pictures have values above ", given,
                                 ", so 255 was taken for white, as in a model's samples; ",
                                 "--white-level ", given, " cuts them off instead"));
    return 255;
  }
  const int white = white_level_for(greatest, greatest_deep);
  if (white == 1) {
    warnings.emplace_back(
        "every value is 0 or 1, so 1 was taken for white; --white-level gives another value");
  } else if (white > 0 && white < 65535) {
    warnings.push_back(join_text("no value in the 16-bit pictures is above ", greatest_deep,
                                 ", so they were read as ", std::bit_width<unsigned>(white),
                                 "-bit data, with ", white,
                                 " for white; --white-level gives another value"));
  }
  return white;
}

}  // namespace

void require_allowed_size(const PictureShape& shape, const ImageOptions& options) {
  require(options.largest_side == 0 || std::max(shape.height, shape.width) <= options.largest_side,
          "pictures of ", shape, " pass the limit of ", options.largest_side,
          " pixels a side; choose a smaller --size");
}

PictureLayout settle_layout(const std::vector<PictureGroup>& groups, const ImageOptions& options,
                            ImageSet& set) {
  const PictureShape usual = usual_shape(groups, set.notes);
  const auto holds_crop = [&](const PictureShape& shape) {
    return shape.height >= options.crop_height && shape.width >= options.crop_width;
  };
  require(count_with(groups, holds_crop) > 0, "the crop of ",
          PictureShape{options.crop_height, options.crop_width}, " is larger than the pictures in ",
          set.source, ", which are ", usual);
  const auto first_given = [](std::int64_t a, std::int64_t b, std::int64_t c) {
    return a > 0 ? a : b > 0 ? b : c;
  };
  const std::int64_t count = count_with(groups, [](const PictureShape&) { return true; });
  std::int64_t transparent = 0;
  for (const PictureGroup& group : groups) transparent += group.transparent;
  const bool keeps_alpha = may_keep_alpha(options) && is_enough_for_alpha(transparent, count);
  const PictureShape target{first_given(options.height, options.crop_height, usual.height),
                            first_given(options.width, options.crop_width, usual.width),
                            first_given(options.channels, keeps_alpha ? 4 : 0, usual.channels)};
  require_allowed_size(target, options);
  require_within_limits(target, "the scaled picture");
  // Full-size photos would fill the disk, only to prove too large to train on.
  const bool is_photo_size = options.height == 0 && target.height * target.width > (1 << 20);
  const std::int64_t most_bytes = is_photo_size ? 1 << 30 : limits::picture_set_bytes;
  require(count <= most_bytes / target.bytes(), set.source, ": ", count, " pictures of ", target,
          " pass the limit of ", most_bytes >> 30, " GiB; choose a smaller --size");

  const auto differs = [&](const PictureShape& shape) {
    return shape.height != target.height || shape.width != target.width;
  };
  if (count_with(groups, differs) > 0) {
    set.notes.push_back(join_text("brought the pictures to ", target,
                                  ", trimming margins where the proportions differ"));
  }
  if (keeps_alpha) {
    set.notes.emplace_back("kept transparency as a channel; --background puts a colour behind it");
  } else if (target.has_alpha()) {
    if (transparent == 0)
      set.warnings.emplace_back("the pictures are read with alpha, but have no transparent parts");
  } else if (options.background != Background::ignore &&
             count_with(groups, &PictureShape::has_alpha) > 0) {
    set.notes.push_back(
        join_text("put transparent pictures on ", name_of(options.background),
                  transparent > 0 ? ", since they are few; --channels 4 keeps their alpha" : ""));
  }
  set.white_level = find_white_level(groups, options.white_level, set.warnings);
  return {target, static_cast<int>(set.white_level)};
}

void report_corrupt_pictures(const PictureSource& source, const std::vector<std::string>& problems,
                             const ImageOptions& options, ImageSet& set) {
  const bool has_readable = std::ssize(problems) < source.count;
  if (problems.empty() || (options.skip_corrupt && has_readable)) {
    for (const std::string& problem : problems) set.notes.push_back("skipped: " + problem);
    return;
  }
  if (source.count == 1) reject(problems[0]);
  std::string message =
      join_text(problems.size(), " of the ", source.count, " pictures in ", source.name,
                " cannot be read", has_readable ? "; --skip-corrupt leaves them out:" : ":");
  for (const std::string& problem : problems) message += "\n  " + problem;
  reject(message);
}

void report_flaws(const PictureSource& source, const std::vector<PictureFinding>& findings,
                  const std::vector<PictureGroup>& groups, const ImageOptions& options,
                  ImageSet& set) {
  const auto count = [&](Flaw flaw) {
    return std::ranges::count(findings, flaw, &PictureFinding::flaw);
  };
  const auto is_common = [&](Flaw flaw) { return count(flaw) * 10 >= source.count; };
  const auto those_with = [&](Flaw flaw) {
    if (source.count == 1) return source.name;
    std::vector<std::string> names;
    for (std::int64_t i = 0; i < source.count; ++i) {
      if (findings[i].flaw == flaw) names.push_back(source.name_of(i));
    }
    return join_text(names.size(), " of the ", source.count, " pictures in ", source.name, " (",
                     list_names(names, 5), ')');
  };
  const auto warn = [&](Flaw flaw, const auto&... what) {
    if (count(flaw) > 0) set.warnings.push_back(join_text(those_with(flaw), what...));
  };
  const Background background = options.background;
  if (background == Background::automatic && is_common(Flaw::vanished)) {
    reject(those_with(Flaw::vanished), " would be blank on a white background; use --background ",
           "black, grey for light and dark shapes, ignore to drop the alpha channel, or white to ",
           "accept that");
  }
  const char* other = background == Background::grey ? "black or white" : "grey";
  warn(Flaw::vanished, " came out blank with --background ", name_of(background), "; try ", other);
  warn(Flaw::hidden, " may have lost a shape in the ", name_of(background),
       " background; try --background ", other);
  warn(Flaw::clipped, " had values above the white level of ", set.white_level,
       " cut off; --white-level gives another");
  // A few dark or blank pictures are usual, and harmless.
  if (is_common(Flaw::dim)) {
    const int dark = std::ranges::max(findings, {}, &PictureFinding::dark).dark;
    warn(Flaw::dim, " came out nearly black in all but their brightest parts; ",
         options.white_level > 0 ? "--white-level chooses which value is white"
                                 : join_text("if the data ends at ", dark, ", --white-level ", dark,
                                             " makes that and all above it white"));
  }
  if (count(Flaw::flat) * 2 >= source.count) {
    warn(Flaw::flat, " came out as one flat colour, or nearly so",
         count_with(groups, &PictureShape::has_alpha) > 0
             ? "; --background ignore shows what lies under transparent parts"
             : "");
  }
}

}  // namespace polyad
