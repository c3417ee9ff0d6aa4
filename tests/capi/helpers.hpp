// Handles that free themselves, and small models for the C API's tests.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "polyad/polyad.h"
#include "polyad/random.hpp"
#include "support/files.hpp"
#include "testing.hpp"

namespace polyad::testing {

using Pixels = std::vector<std::uint8_t>;
using VaeHandle = std::unique_ptr<polyad_vae, decltype(&polyad_vae_free)>;
using MixtureHandle = std::unique_ptr<polyad_mixture, decltype(&polyad_mixture_free)>;

/// "0", or the status and its message.
inline std::string outcome(polyad_status status) {
  return status == POLYAD_OK ? "0" : std::to_string(status) + ' ' + polyad_last_error();
}

#define REQUIRE_OK(call) REQUIRE(::polyad::testing::outcome(call) == "0")
#define CHECK_FAILS(call, status, words)       \
  CHECK_THAT(::polyad::testing::outcome(call), \
             ContainsSubstring(std::to_string(status) + " polyad_") && ContainsSubstring(words))

/// Trained on x86-64, on 8 by 8 colour pictures with a shape, a colour and a size.
inline std::string vae_path() { return source_path("tests/vae/format_1.safetensors"); }
inline constexpr std::size_t picture_bytes = 192;

inline VaeHandle open_vae(const std::string& path = vae_path()) {
  polyad_vae* model = nullptr;
  REQUIRE_OK(polyad_vae_load(path.c_str(), &model));
  return {model, polyad_vae_free};
}

/// Rows of two columns with unit variance, in turns around (0, 0), (10, 0) and (20, 0).
inline std::vector<double> three_clusters(std::size_t count) {
  Rng rng(1);
  std::vector<double> rows;
  for (std::size_t row = 0; row < count; ++row) {
    rows.insert(rows.end(), {10.0 * (row % 3) + rng.normal(), rng.normal()});
  }
  return rows;
}

inline MixtureHandle fit(const std::vector<double>& rows, polyad_fit_options options,
                         polyad_fit_report* report = nullptr) {
  options.size = sizeof options;
  polyad_mixture* model = nullptr;
  REQUIRE_OK(polyad_mixture_fit(rows.data(), rows.size() / 2, 2, &options, &model, report));
  return {model, polyad_mixture_free};
}

}  // namespace polyad::testing
