// Reading labels, of which each rank keeps those of its own pictures.
#include "core/watch.hpp"
#include "io/labels/label_rows.hpp"
#include "io/labels/label_search.hpp"
#include "io/labels/name_pattern.hpp"
#include "loading/common_file.hpp"
#include "loading/filled_labels.hpp"
#include "polyad/require.hpp"
#include "ranks/collective.hpp"

namespace polyad {
namespace {

Labels find_labels(const std::string& path, const ImageSet& images, const LabelOptions& options) {
  require(images.count() > 0, "read_labels: there are no pictures");
  if (!options.name_pattern.empty()) {
    require(path.empty(), "the labels come from --labels or from --name-pattern, not from both");
    return labels_of_names(images, options);
  }
  const std::string file = path.empty() ? labels_beside(images.source) : path;
  options.ranks.require_same("the file of labels", file.empty() ? "none" : "present");
  if (file.empty()) return labels_of_folders(images, options);
  const Bytes bytes = read_common_file(file, options.ranks);
  return labels_from(parse_text_table(bytes, options.format, display_name(file)), images, options);
}

}  // namespace

Labels read_labels(const std::string& path, const ImageSet& images, const LabelOptions& options) {
  const Stage stage("read labels");
  const Ranks& ranks = options.ranks;
  const auto read_own = [&](const ImageSet& own) { return find_labels(path, own, options); };
  if (ranks.size() == 1) return with_filled_labels(images, ranks, read_own);
  // Matching rows to pictures needs the whole set's names and order. So every rank matches all of
  // them, and then keeps the labels of its own.
  return together(ranks, [&] {
    const Partition partition = Partition::held(ranks, images.count());
    ImageSet without_pixels({partition.total(), 0, 0, 0}, {});
    without_pixels.source = images.source;
    without_pixels.files = concatenated(ranks, images.files);
    without_pixels.skipped = concatenated(ranks, images.skipped);
    Labels labels = with_filled_labels(without_pixels, ranks, read_own);
    for (Attribute& attribute : labels.attributes)
      attribute.labels = partition.own_part(attribute.labels);
    return labels;
  });
}

}  // namespace polyad
