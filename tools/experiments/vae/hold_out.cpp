// This asks the library's own test of which combinations are determined, which is internal.
#include "experiments/vae/hold_out.hpp"

#include <algorithm>

#include "polyad/require.hpp"
#include "vae/completion/design.hpp"

namespace polyad {

std::vector<std::string> random_hold_out(const std::vector<Attribute>& attributes,
                                         std::int64_t count, Rng& rng) {
  const CombinationTable table(attributes);
  const std::int64_t combinations = table.size();
  std::vector<std::int64_t> is_seen(combinations, 1);
  std::vector<std::vector<std::int64_t>> uses;  // [attribute][value]: seen combinations with it.
  uses.reserve(attributes.size());
  for (const Attribute& attribute : attributes)
    uses.emplace_back(attribute.values.size(), combinations / std::ssize(attribute.values));
  const auto is_last_use_of_a_value = [&](const Combination& values) {
    return !std::ranges::equal(
        uses, values, [](const auto& counts, std::int32_t value) { return counts[value] > 1; });
  };

  const std::vector<std::int64_t> order = rng.permutation(combinations);
  std::vector<std::string> hold_out;
  for (const bool keep_determined : {true, false}) {
    for (const std::int64_t index : order) {
      if (is_seen[index] == 0 || std::ssize(hold_out) == count) continue;
      const Combination values = table.values(index);
      if (is_last_use_of_a_value(values)) continue;
      // A leverage of 1 means that the other seen combinations do not determine this one.
      if (keep_determined && AdditiveDesign(table, is_seen).leverage(index) > 1 - 1e-6) continue;
      is_seen[index] = 0;
      for (std::size_t attribute = 0; attribute < values.size(); ++attribute)
        --uses[attribute][values[attribute]];
      hold_out.push_back(table.describe(values));
    }
  }
  require(std::ssize(hold_out) == count, "only ", hold_out.size(), " of the ", combinations,
          " combinations could be left out with every value still seen");
  return hold_out;
}

}  // namespace polyad
