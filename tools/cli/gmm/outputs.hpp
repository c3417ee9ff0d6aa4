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

/// For CSV or NPY. The other parameters are those of holds_samples().
void claim_samples(const std::string& path, const Mixture& mixture,
                   const std::vector<std::string>& heading, std::uint64_t seed, std::int64_t batch);

/// Whether CSV has this heading, only numbers below it, and the first row that the seed draws from
/// the mixture in batches of `batch` rows. The heading alone may also be that of a user's table.
bool holds_samples(std::string_view bytes, const Mixture& mixture,
                   const std::vector<std::string>& heading, std::uint64_t seed, std::int64_t batch);

}  // namespace polyad::cli
