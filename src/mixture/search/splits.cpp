#include "mixture/search/splits.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/watch.hpp"
#include "mixture/em/memberships.hpp"
#include "mixture/search/cuts.hpp"

namespace polyad::mixture {
namespace {

// A row is one of a component's members if its responsibility is larger than this.
constexpr double least_responsibility = 0.02;

// Each cut gets the short run of EM, and the best one gets the longer run too.
const EmPlan short_run{.iterations = 3, .tolerance = 1e-4, .accelerate = false};
const EmPlan longer_run{.iterations = 9, .tolerance = 1e-4};

// The weight of two parts together, times the entropy of the choice between them.
double entropy(double first, double second) {
  const double total = first + second;
  return first * std::log(total / first) + second * std::log(total / second);
}

// The members of a split, for Rows::run_jobs().
auto fields_of(Split& split) {
  auto& [a, b] = split.halves;
  return std::tuple_cat(std::tie(split.gain, a.weight, a.mean, b.weight, b.mean),
                        a.covariance.fields(), b.covariance.fields(), a.loadings.fields(),
                        b.loadings.fields());
}

}  // namespace

Assignment::Assignment(const Problem& problem, const Gaussians& model)
    : problem_(problem),
      model_(model),
      members_(model.count()),
      overlap_entropy_(model.count(), model.count()) {
  const std::vector<Membership> all = memberships_of(problem.rows, model, least_responsibility);
  for (auto one = all.begin(); one != all.end(); ++one) {
    members_[one->component].push_back({one->row, one->weight});
    for (auto other = one + 1; other != all.end() && other->row == one->row; ++other) {
      overlap_entropy_(one->component, other->component) += entropy(one->weight, other->weight);
    }
  }
}

// Fits one Gaussian to the rows, and then two. The whole mixture would gain at least as much by the
// split as these rows do.
Split Assignment::split_rows(std::span<const WeightedRow> members, const Component& whole,
                             Rng& rng) const {
  const Stage stage("try a split");
  if (members.size() < 2) return {};
  const Rows rows = problem_.rows.subset(members);
  const Problem local{rows, problem_.limits};
  Gaussians one = model_.with_components({whole});
  one.components[0].weight = 1;
  const Solution single = run_em(local, one, {.iterations = 1, .accelerate = false});
  const Gaussians two_copies =
      model_.with_components({single.model.components[0], single.model.components[0]});
  Solution best;
  for (const RowLabels& labels : cuts(rows, single.model, rng)) {
    Solution pair = run_em(local, estimate_from_labels(local, two_copies, labels), short_run);
    if (pair.model.count() == 2 && pair.penalized_likelihood > best.penalized_likelihood)
      best = std::move(pair);
  }
  if (best.model.count() < 2) return {};
  Solution longer = run_em(local, best.model, longer_run);
  if (longer.model.count() == 2 && longer.penalized_likelihood > best.penalized_likelihood)
    best = std::move(longer);
  Split split{(best.penalized_likelihood - single.penalized_likelihood) * rows.weight() /
                  problem_.rows.weight(),
              {best.model.components[0], best.model.components[1]}};
  for (Component& half : split.halves) half.weight *= whole.weight;
  return split;
}

std::vector<Split> Assignment::splits(Rng& rng) const {
  const std::uint64_t seed = rng.bits();
  std::vector<Index> costs;
  for (const auto& members : members_) costs.push_back(std::ssize(members));
  const auto split_of = [&](Index j) {
    Rng stream(seed, j);
    return split_rows(members_[j], model_.components[j], stream);
  };
  return problem_.rows.run_jobs(costs, split_of, fields_of);
}

Split Assignment::resplit(const Merge& pair, Rng& rng) const {
  std::vector<WeightedRow> members = members_[pair.first];
  members.insert(members.end(), members_[pair.second].begin(), members_[pair.second].end());
  return split_rows(members, merged(model_.components[pair.first], model_.components[pair.second]),
                    rng);
}

// A merge loses by widening the covariance. It gains because the likelihood no longer pays for the
// choice between the two components. That gain is the entropy of their weights, less the part of
// the choice that their overlap left open anyway.
std::vector<Merge> Assignment::merges() const {
  Values log_determinants(model_.count());
  for_each_component(
      model_, [&](Index j) { log_determinants[j] = model_.components[j].log_determinant(); });
  std::vector<Merge> result(model_.count() * (model_.count() - 1) / 2);
  for_each_component(model_, [&](Index j) {
    for (Index i = 0; i < j; ++i) {
      const Component& first = model_.components[i];
      const Component& second = model_.components[j];
      Gaussians both{model_.type, {merged(first, second)}};
      if (model_.type == Covariance::spherical) constrain(both, problem_.limits);
      const double log_determinant = both.components[0].log_determinant();
      const double widening = (first.weight * (log_determinant - log_determinants[i]) +
                               second.weight * (log_determinant - log_determinants[j])) /
                              2;
      const double saving =
          entropy(first.weight, second.weight) - overlap_entropy_(i, j) / problem_.rows.weight();
      result[j * (j - 1) / 2 + i] = {widening - saving, i, j};
    }
  });
  std::ranges::stable_sort(result, {}, &Merge::loss);
  return result;
}

}  // namespace polyad::mixture
