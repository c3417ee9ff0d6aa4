// The labelled picture sets of the experiments. The folder datasets/ has a file for each kind.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "experiments/vae/labelled_images.hpp"

namespace polyad {

struct TintOptions {
  /// Each is the name of one of named_colors(), or NAME=RRGGBB.
  std::vector<std::string> colours = {"orange", "purple", "green"};
  std::uint64_t seed = 0;
};

/// Multiplies each picture's grey level by a random colour, and adds the attribute "colour".
LabelledImages tint(const LabelledImages& source, const TintOptions& options = {});

/// Changes the last attribute's label to the next value, wherever the first attribute has an odd
/// value. A colour label then means different colours for different digits, so the two interact.
void mix_up(Labels& labels);

/// Makes each picture's strokes thin or thick at random, and adds the attribute "thickness".
LabelledImages morph(const LabelledImages& source, std::uint64_t seed,
                     const ProgressCallback& progress = {});

struct ShapesOptions {
  std::int64_t count = 12000;
  std::int64_t size = 32;
  std::uint64_t seed = 0;
};

/// The set has the attributes "shape" (circle, square, triangle, cross, ring), "colour" (orange,
/// purple, green) and "size" (small, large).
LabelledImages draw_shapes(const ShapesOptions& options = {});

/// Random pixels for timing, with one attribute of 10 values and one of 3.
LabelledImages draw_noise(const Shape& shape, std::uint64_t seed);

/// The folder in which Debian's dataset-fashion-mnist puts its files.
inline constexpr std::string_view fashion_mnist_folder = "/usr/share/datasets/fashion-mnist";

/// Calls the attribute "object", and its values 0 to 9 "t-shirt" to "ankle-boot".
void name_fashion_classes(Attribute& attribute);

enum class Mnist { digits, fashion };
enum class Split { train, test };

/// Reads MNIST or Fashion-MNIST from a folder with the four published files. The
/// attribute is "digit" or "object".
LabelledImages read_mnist(Mnist kind, const std::string& folder, Split split);

}  // namespace polyad
