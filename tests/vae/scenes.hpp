// Sets of pictures whose right answers are known, and options that reach every stage of training.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "experiments/vae/labelled_images.hpp"
#include "polyad/vae.hpp"
#include "vae/analogy/picture.hpp"
#include "vae/combinations.hpp"

namespace polyad::testing {

/// The attributes are called a, b and so on, and their values 0, 1 and so on.
inline CombinationTable table_of(const std::vector<int>& extents) {
  std::vector<Attribute> attributes;
  for (const int extent : extents) {
    Attribute attribute{std::string(1, static_cast<char>('a' + attributes.size())), {}, {}};
    for (int value = 0; value < extent; ++value) attribute.values.push_back(std::to_string(value));
    attributes.push_back(attribute);
  }
  return CombinationTable(attributes);
}

/// Four round spots, whose places and colours depend on `thing`. The pixel (x, y) shows the point
/// (a x + b y + c, d x + e y + f) of them, with both measured from the middle.
inline Picture spots(const Shape& shape, int thing,
                     const std::array<double, 6>& view = {1, 0, 0, 0, 1, 0}) {
  Picture picture(shape[0], shape[1], shape[2]);
  const double width = static_cast<double>(shape[1]), height = static_cast<double>(shape[0]);
  const double radius = std::max(width, height) / 12;
  Rng rng(thing, 1);
  for (int spot = 0; spot < 4; ++spot) {
    const double spot_x = (rng.uniform() - 0.5) * width / 2;
    const double spot_y = (rng.uniform() - 0.5) * height / 2;
    std::vector<double> colour(shape[2]);
    for (double& part : colour) part = 0.4 + 0.6 * rng.uniform();
    float* value = picture.values.data();
    for (int at = 0; at < shape[0] * shape[1]; ++at) {
      const std::int64_t row = at / shape[1], column = at % shape[1];
      const double x = static_cast<double>(column) - (width - 1) / 2;
      const double y = static_cast<double>(row) - (height - 1) / 2;
      const double distance = std::hypot(view[0] * x + view[1] * y + view[2] - spot_x,
                                         view[3] * x + view[4] * y + view[5] - spot_y);
      const double light = std::exp(-distance * distance / (2 * radius * radius));
      for (const double part : colour) {
        *value += static_cast<float>(part * light) * (1 - *value);
        ++value;
      }
    }
  }
  return picture;
}

using Scene = std::function<Picture(const Combination&)>;

/// Every combination gets `each` copies of its scene, at from 80% to 100% of its brightness.
inline LabelledImages set_of(const std::vector<int>& extents, int each, const Scene& scene) {
  const CombinationTable table = table_of(extents);
  std::vector<Picture> scenes(table.size());
  for (int at = 0; at < table.size(); ++at) scenes[at] = scene(table.values(at));
  std::vector<Attribute> attributes = table.attributes();
  std::vector<std::uint8_t> pixels;
  Rng rng(1);
  for (int row = 0; row < each * table.size(); ++row) {
    const double brightness = 255 * (0.8 + 0.2 * rng.uniform());
    for (const float value : scenes[row % table.size()].values) {
      pixels.push_back(static_cast<std::uint8_t>(std::lround(brightness * value)));
    }
    for (std::size_t mode = 0; mode < table.modes(); ++mode) {
      attributes[mode].labels.push_back(table.value(row % table.size(), mode));
    }
  }
  const Picture& first = scenes[0];
  return {{{each * table.size(), first.height, first.width, first.channels}, pixels},
          {attributes, {}}};
}

/// The attribute a is the thing, and b counts its quarter turns.
inline Scene turned_spots(const Shape& shape) {
  return [shape](const Combination& values) {
    const double cosine = std::cos(values[1] * std::acos(0)),
                 sine = std::sin(values[1] * std::acos(0));
    return spots(shape, values[0], {cosine, -sine, 0, sine, cosine, 0});
  };
}

/// How far the mean of some pictures is from the mean that set_of() gives a scene, as a fraction
/// of the error of a black picture.
inline double error_of_mean(const ImageSet& pictures, const Picture& scene) {
  double error = 0, size = 0;
  for (std::int64_t at = 0; at < scene.size(); ++at) {
    double mean = 0;
    for (std::int64_t row = 0; row < pictures.count(); ++row) mean += pictures.picture(row)[at];
    mean /= 255 * static_cast<double>(pictures.count());
    error += std::pow(mean - 0.9 * scene.values[at], 2);
    size += std::pow(0.9 * scene.values[at], 2);
  }
  return std::sqrt(error / size);
}

inline double error_of_samples(const Vae& model, const Combination& values, const Scene& scene) {
  Rng rng(1);
  return error_of_mean(model.sample(values, 16, rng), scene(values));
}

/// Of 12 combinations with 5 pictures each, staged_options() holds out the last.
inline LabelledImages staged_set(const Shape& shape = {8, 8, 1}) {
  return set_of({4, 3}, 5, turned_spots(shape));
}

/// With staged_set(), this is about the shortest run that rehearses, learns and sharpens.
inline VaeOptions staged_options() {
  VaeOptions options;
  options.hold_out = {"a=3,b=2"};
  options.effort = VaeEffort::normal;
  options.latent = options.width = 4;
  options.batch = 8;
  options.epochs = 29;
  options.learning_rate = 0.01;
  return options;
}
inline constexpr std::int64_t staged_training_steps = std::int64_t{29} * 7;

/// One linear layer each.
inline VaeNetworks dense_networks() {
  return {
      .encoder =
          [](const VaeNetworkSizes& sizes, Rng& rng) {
            auto network = std::make_shared<Sequential>();
            network->add(Reshape({-1}));
            network->add(Linear(sizes.height * sizes.width * sizes.channels, sizes.outputs, rng));
            return network;
          },
      .decoder =
          [](const VaeNetworkSizes& sizes, Rng& rng) {
            const Shape picture{sizes.height, sizes.width, sizes.channels};
            auto network = std::make_shared<Sequential>();
            network->add(Linear(sizes.inputs, picture.size(), rng)).add(Reshape(picture));
            return network;
          }};
}

}  // namespace polyad::testing
