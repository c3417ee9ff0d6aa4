// Claiming the tables that the gmm commands write.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "polyad/mixture.hpp"

namespace polyad::cli {

/// `kept` are the names given to --keep.
void claim_predictions(const std::string& path, const std::vector<std::string>& kept);

/// For CSV or NPY.
void claim_imputed(const std::string& path);

/// For CSV or NPY. The other parameters are those of holds_samples().
void claim_samples(const std::string& path, const Mixture& mixture,
                   const std::vector<std::string>& heading, std::uint64_t seed, std::int64_t batch);

/// Whether CSV holds earlier samples. A user's table may have the same heading and only numbers
/// too, so the first row must also be the one that the seed draws, in batches of `batch` rows.
bool holds_samples(std::string_view bytes, const Mixture& mixture,
                   const std::vector<std::string>& heading, std::uint64_t seed, std::int64_t batch);

}  // namespace polyad::cli
