// Reading MNIST and Fashion-MNIST from their published files.

#include <array>

#include "experiments/vae/datasets.hpp"
#include "polyad/files.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

// Copies of MNIST name their files with a dot or with a dash. Some are gzipped, and some put each
// file in a folder of its own name.
std::string find_file(const std::string& folder, Split split, std::string_view contents,
                      std::string_view format) {
  const std::string stem = join_text(split == Split::train ? "/train-" : "/t10k-", contents);
  const std::string usual = join_text(stem, '-', format), dotted = join_text(stem, '.', format);
  for (const std::string& name : {usual, dotted, usual + usual, usual + dotted, dotted + dotted}) {
    for (const std::string& path : {folder + name, folder + name + ".gz"}) {
      if (path_exists(path) && !is_folder(path)) return path;
    }
  }
  reject(folder, " holds neither ", usual.substr(1), " nor ", dotted.substr(1),
         ", with or without .gz");
}

}  // namespace

void name_fashion_classes(Attribute& attribute) {
  const std::array classes{"t-shirt", "trouser", "pullover", "dress", "coat",
                           "sandal",  "shirt",   "sneaker",  "bag",   "ankle-boot"};
  for (std::string& value : attribute.values) {
    require(value.size() == 1 && value[0] >= '0' && value[0] <= '9',
            "Fashion-MNIST's classes are 0 to 9, but the labels have ", in_quotes(value));
    value = classes.at(value[0] - '0');
  }
  attribute.name = "object";
}

LabelledImages read_mnist(Mnist kind, const std::string& folder, Split split) {
  LabelledImages set;
  set.images = read_images(find_file(folder, split, "images", "idx3-ubyte"));
  set.labels = read_labels(find_file(folder, split, "labels", "idx1-ubyte"), set.images);
  Attribute& classes = set.labels.attributes.at(0);
  classes.name = "digit";
  if (kind == Mnist::fashion) name_fashion_classes(classes);
  return set;
}

}  // namespace polyad
