#include <algorithm>
#include <cmath>
#include <map>

#include "testing.hpp"
#include "vae/completion/design.hpp"

using namespace polyad;

TEST_CASE("trust has a scale in words", "[vae][advice]") {
  CHECK(trust_in_words(0.7) == "high");
  CHECK(trust_in_words(0.69) == "fair");
  CHECK(trust_in_words(0.4) == "fair");
  CHECK(trust_in_words(0.39) == "low");
  CHECK(trust_in_words(std::nan("")) == "unknown");
}

TEST_CASE("the most helpful combinations are those found by adding each in turn", "[vae][advice]") {
  const CombinationTable table(
      {{"a", {"0", "1", "2"}, {}}, {"b", {"0", "1", "2", "3"}, {}}, {"c", {"0", "1"}, {}}});
  Rng rng(1);
  std::map<bool, int> helped;  // By whether the combination was determined.
  for (int trial = 0; trial < 12; ++trial) {
    std::vector<std::int64_t> counts(table.size());
    const std::vector<std::int64_t> order = rng.permutation(table.size());
    for (int seen = 0; seen < 4 + trial / 2; ++seen) counts[order[seen]] = 5;
    const std::int64_t target = order.back();
    const AdditiveDesign design(table, counts);

    std::map<std::int64_t, double> leverage_with;
    for (std::int64_t other = 0; other < table.size(); ++other) {
      if (counts[other] > 0 || other == target) continue;
      std::vector<std::int64_t> more = counts;
      more[other] = 1;
      const AdditiveDesign after(table, more);
      if (design.determines(target) ? after.leverage(target) <= 0.99 * design.leverage(target)
                                    : after.determines(target))
        leverage_with[other] = after.leverage(target);
    }
    const std::vector<std::int64_t> helpful = design.most_helpful(target);
    REQUIRE(helpful.size() == leverage_with.size());
    double last = 0;
    for (const std::int64_t other : helpful) {
      CHECK(leverage_with.at(other) > last - 1e-7);
      last = leverage_with.at(other);
      ++helped[design.determines(target)];
    }
  }
  CHECK(std::min(helped[false], helped[true]) > 5);
}
