#include "vae/completion/completion.hpp"

#include <algorithm>

#include "backend/device.hpp"
#include "backend/linalg.hpp"
#include "polyad/ops.hpp"
#include "vae/completion/design.hpp"
#include "vae/completion/table_model.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_seen = 1500;  // The cost is cubic in the number of seen combinations.

// A mean of one picture is that picture's code, with all its accidents. The other combinations
// predict the mean too, and each estimate is weighted by its precision (James and Stein 1961).
void borrow_from_neighbours(const SeenMeans& seen, const TableModel& model, double scatter,
                            Tensor& means) {
  const Tensor errors = model.left_out();
  const std::vector<double> squared = sum(square(errors), 1).to_vector();
  const std::span<const double> freedom = seen.freedom.values<double>();
  // The predictions' own error is what the means' noise leaves unexplained.
  double excess = 0, pictures = 0;
  for (std::size_t row = 0; row < squared.size(); ++row) {
    if (freedom[row] == 0) continue;
    excess += seen.pictures[row] * squared[row] - scatter;
    pictures += seen.pictures[row];
  }
  const std::int64_t latent = means.shape()[1];
  for (std::size_t row = 0; row < squared.size(); ++row) {
    if (freedom[row] == 0) continue;
    const double noise = scatter / seen.pictures[row];
    add_multiple(means.mutable_values<double>().subspan(seen.combinations[row] * latent, latent),
                 -noise / (noise + std::max(0.0, excess / pictures)),
                 errors.values<double>().subspan(row * latent, latent));
  }
}

}  // namespace

Completion complete_means(const CombinationTable& table, const std::vector<std::int64_t>& counts,
                          const Tensor& means, double scatter) {
  const OnHost on_host;  // The matrices are small, and the host keeps reading them.
  const std::int64_t missing = std::ranges::count(counts, 0);
  Completion result{means.clone(), 0, missing > 0 ? "the trained prior" : "nothing is missing"};
  if (table.size() - missing > most_seen || (missing == 0 && scatter == 0)) return result;

  // 1. Choose the model that best predicts seen means which are left out.
  const SeenMeans seen(table, counts, means, AdditiveDesign(table, counts));
  const TableModel model = choose_table_model(seen);
  result.interaction_rank = model.interaction_rank;
  if (missing > 0) result.method = model.describe(table);

  // 2. Predict the missing means.
  for (std::int64_t combination = 0; combination < table.size(); ++combination) {
    if (counts[combination] > 0) continue;
    const Tensor row = model.predict(seen, combination);
    std::ranges::copy(row.values<double>(),
                      &result.means.mutable_values<double>()[combination * row.size()]);
  }

  // 3. Improve those that rest on few pictures.
  if (scatter > 0) borrow_from_neighbours(seen, model, scatter, result.means);
  return result;
}

}  // namespace polyad
