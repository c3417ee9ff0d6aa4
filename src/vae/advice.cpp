// What a trust means, and which pictures would raise it.
#include <cmath>

#include "polyad/require.hpp"
#include "polyad/vae.hpp"
#include "vae/completion/design.hpp"
#include "vae/state.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

std::string_view trust_in_words(double trust) {
  if (std::isnan(trust)) return "unknown";
  return trust >= 0.7 ? "high" : trust >= low_trust ? "fair" : "low";
}

std::vector<Combination> Vae::most_helpful(const Combination& combination,
                                           std::int64_t count) const {
  require(count >= 0, "the count of combinations must not be negative, but is ", count);
  const CombinationTable& table = state_->network->table();
  std::vector<Combination> helpful;
  for (const std::int64_t other :
       AdditiveDesign(table, state_->counts).most_helpful(table.index(combination))) {
    if (std::ssize(helpful) == count) break;
    helpful.push_back(table.values(other));
  }
  return helpful;
}

std::int64_t Vae::typical_pictures() const { return typical_count(state_->counts); }

}  // namespace polyad
