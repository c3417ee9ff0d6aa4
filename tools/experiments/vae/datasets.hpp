// The labelled picture sets of the experiments.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "plot/canvas.hpp"
#include "polyad/images.hpp"

namespace polyad {

struct LabelledImages {
  ImageSet images;
  Labels labels;
};

/// Throws if there is one of that name already.
void add_attribute(Labels& labels, Attribute attribute);

struct Tint {
  std::string name;
  Color color;
};

std::vector<Tint> named_tints();
/// A colour's name, such as "orange", or NAME=RRGGBB.
Tint parse_tint(std::string_view text);

struct TintOptions {
  std::vector<std::string> colours = {"orange", "purple", "green"};

  std::uint64_t seed = 0;
};

/// Multiplies each picture's grey level by a random colour, and adds the attribute "colour".
LabelledImages tint(const LabelledImages& source, const TintOptions& options = {});

/// Gives the pictures with an odd value of the first attribute the next value of the last.
void mix_up(Labels& labels);

/// Makes each picture's strokes thin or thick at random, and adds the attribute "thickness".
LabelledImages morph(const LabelledImages& source, std::uint64_t seed,
                     const ProgressCallback& progress = {});

struct ShapesOptions {
  std::int64_t count = 12000;
  std::int64_t size = 32;
  std::uint64_t seed = 0;
};

/// Has the attributes "shape" (circle, square, triangle, cross, ring), "colour" (orange, purple,
/// green) and "size" (small, large).
LabelledImages draw_shapes(const ShapesOptions& options = {});

/// Random pixels for timing, with one attribute of 10 values and one of 3.
LabelledImages draw_noise(const Shape& shape, std::uint64_t seed);

/// The folder in which Debian's dataset-fashion-mnist puts its files.
inline constexpr std::string_view fashion_mnist_folder = "/usr/share/datasets/fashion-mnist";

/// Calls the attribute "object", and its values 0 to 9 "t-shirt" to "ankle-boot".
void name_fashion_classes(Attribute& attribute);

enum class Benchmark { mnist, fashion_mnist };
enum class Split { train, test };

/// From a folder with the four published files. The attribute is "digit" or "object".
LabelledImages read_benchmark(Benchmark benchmark, const std::string& folder, Split split);

}  // namespace polyad
