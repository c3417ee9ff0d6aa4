// What a polyad_vae and a polyad_pictures point to.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "capi/boundary.hpp"
#include "polyad/vae.hpp"

struct polyad_vae {
  explicit polyad_vae(polyad::Vae model) : vae(std::move(model)) {
    for (const polyad::Attribute& attribute : vae.attributes()) {
      values.push_back(polyad::capi::c_strings(attribute.values));
      attributes.push_back({attribute.name.c_str(), values.back().size(), values.back().data()});
    }
  }

  std::size_t picture_bytes() const { return vae.picture_shape().size(); }

  polyad::Vae vae;
  std::vector<std::vector<const char*>> values;
  std::vector<polyad_attribute> attributes;
};

struct polyad_pictures {
  polyad::ImageSet images;
  polyad::Labels labels;
  std::string warnings;
};
