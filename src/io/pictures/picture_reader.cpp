#include "io/pictures/picture_reader.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "core/threads/parallel.hpp"

namespace polyad {

PictureReader::PictureReader(const PictureSource& source, std::int64_t first, std::int64_t last,
                             const ImageOptions& options)
    : source_(source),
      options_(options),
      first_(first),
      count_(last - first),
      problems_(count_),
      findings_(count_) {}

void PictureReader::try_each(std::int64_t from, std::int64_t to,
                             const std::function<void(std::int64_t)>& work) {
  parallel_for(to - from, [&](std::int64_t task, int) {
    try {
      if (problems_[from + task].empty()) work(from + task);
    } catch (const InputError& error) {
      problems_[from + task] = error.what();
    }
  });
}

std::vector<PictureGroup> PictureReader::survey() {
  constexpr std::int64_t batch = 1024;
  std::vector<PictureGroup> groups;
  // Pictures are decoded here only to find the white level. Once one uses the full range of its 8
  // or 16 bits, the level is settled, and the rest need only their headers read. That is nearly
  // always the first picture.
  const std::int64_t given = options_.white_level;
  const bool may_be_overruled = options_.allow_full_range && given < 255;
  std::array<std::atomic<bool>, 2> is_settled{given > 0 && !may_be_overruled, given > 0};
  // Likewise, pictures with alpha are decoded only until enough of them prove to use it.
  const bool seeks_alpha = may_keep_alpha(options_) || options_.channels == 4;
  std::atomic<std::int64_t> transparent = 0;
  for (std::int64_t from = 0; from < count_; from += batch) {
    const std::int64_t to = std::min(from + batch, count_);
    std::vector<PictureGroup> found(to - from);
    try_each(from, to, [&](std::int64_t i) {
      PictureGroup& own = found[i - from] = {source_.peek(first_ + i), 1};
      std::atomic<bool>& settled = is_settled[own.shape.is_deep ? 1 : 0];
      const bool needs_level = !settled;
      const bool needs_alpha =
          seeks_alpha && own.shape.has_alpha() && !is_enough_for_alpha(transparent, source_.count);
      if (!needs_level && !needs_alpha) return;
      try {
        const DecodedPicture picture = source_.load(first_ + i);
        // 255 is white under any level, so it is no evidence against a given one.
        if (needs_level) own.greatest = greatest_value(picture, given > 0 ? 254 : 255);
        if (needs_alpha && has_transparent_parts(picture)) transparent += ++own.transparent;
      } catch (const InputError&) {
        // convert() reports it. Dropping it here would make the groups depend on which pictures
        // happened to be decoded before the level was settled.
        return;
      }
      if (own.shape.is_deep ? white_level_for(-1, own.greatest) == 65535 && own.greatest > 0
                            : own.greatest > std::max<std::int64_t>(given, 1))
        settled = true;
    });
    for (const PictureGroup& own : found) {
      if (own.count == 0) continue;
      if (groups.empty() || groups.back().shape != own.shape) groups.push_back({own.shape});
      ++groups.back().count;
      groups.back().transparent += own.transparent;
      groups.back().greatest = std::max(groups.back().greatest, own.greatest);
    }
    if (options_.progress && !source_.files.empty())
      options_.progress({"checking pictures", to, count_});
  }
  return groups;
}

void PictureReader::convert(const PictureLayout& layout, const PixelWriter& write) {
  const std::int64_t size = layout.shape.bytes();
  const std::int64_t batch = std::min(std::clamp<std::int64_t>((16 << 20) / size, 2, 256), count_);
  std::vector<std::uint8_t> pixels(batch * size);
  const auto background =
      layout.shape.has_alpha() ? std::nullopt : std::optional(options_.background);
  for (std::int64_t from = 0; from < count_; from += batch) {
    const std::int64_t to = std::min(from + batch, count_);
    try_each(from, to, [&](std::int64_t i) {
      DecodedPicture picture = source_.load(first_ + i);
      findings_[i] = set_levels(picture, layout.white_level, background);
      fit_picture(picture, layout.shape, options_, &pixels[(i - from) * size]);
    });
    for (std::int64_t start = from, end = from; start < to; start = ++end) {
      while (end < to && problems_[end].empty()) ++end;
      write(as_text(std::span(pixels).subspan((start - from) * size, (end - start) * size)));
    }
    if (options_.progress) options_.progress({"decoding pictures", to, count_});
  }
}

std::optional<Bytes> PictureReader::view(const PictureLayout& layout) {
  if (source_.pixels.view.empty() || layout.shape != source_.peek(0) || layout.shape.has_alpha() ||
      (layout.white_level > 0 && layout.white_level < 255) || options_.crop_height > 0 ||
      options_.crop_width > 0)
    return std::nullopt;
  const std::size_t size = layout.shape.bytes();
  const std::string_view own = source_.pixels.view.substr(first_ * size, count_ * size);
  for (std::int64_t i = 0; i < count_; ++i) {
    const std::span picture(reinterpret_cast<const std::uint8_t*>(&own[i * size]), size);
    findings_[i] = examine(picture, layout.shape);
  }
  return Bytes{own, source_.pixels.owner};
}

}  // namespace polyad
