#include "mixture/search/splits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/threads/parallel.hpp"
#include "core/watch.hpp"
#include "mixture/search/cuts.hpp"

namespace polyad::mixture {
namespace {

constexpr double least_share = 0.02;  // A row with less is not counted among a component's own.
const EmPlan audition{.iterations = 3, .tolerance = 1e-4, .accelerate = false};
const EmPlan rehearsal{.iterations = 9, .tolerance = 1e-4};

struct Share {
  Index row;
  Index component;
  double weight;
};

// The weight of two parts together, times the entropy of the choice between them.
double entropy(double first, double second) {
  const double total = first + second;
  return first * std::log(total / first) + second * std::log(total / second);
}

// In order of their rows.
std::vector<Share> notable_shares(const Rows& rows, const Gaussians& model) {
  const Density density(model, rows.has_gaps());
  std::vector<std::vector<Share>> found(rows.count() / block_rows + 1);
  rows.sum(0, [&](const Visit& visit) {
    const Lines<double> shares = density.evaluate<double>(visit.block, visit.workspace).shares;
    for (Index row = 0; row < visit.block.rows(); ++row) {
      const double least = least_share * visit.block.weights<double>()[row];
      for (Index j = 0; j < model.count(); ++j) {
        const double weight = line(shares, j)[row];
        if (weight > least) {
          found[visit.first_row / block_rows].push_back({visit.first_row + row, j, weight});
        }
      }
    }
  });
  std::vector<Share> all;
  for (const auto& part : found) all.insert(all.end(), part.begin(), part.end());
  return concatenated(rows.ranks(), std::move(all));
}

// This rank's components. Each goes, the largest first, to the rank that has the fewest rows yet.
std::vector<Index> dealt_to(const Ranks& ranks,
                            const std::vector<std::vector<WeightedRow>>& members) {
  std::vector<Index> order(members.size()), own;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index j) { return members[j].size(); });
  std::vector<std::size_t> loads(ranks.size());
  for (const Index j : order) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += members[j].size();
    if (lightest - loads.begin() == ranks.rank()) own.push_back(j);
  }
  std::ranges::sort(own);
  return own;
}

// Gives every rank the splits that the others have tried.
void pool_splits(const Ranks& ranks, std::span<const Index> own, std::vector<Split>& splits) {
  Packet tried;
  for (const Index j : own) {
    tried.put(j, splits[j].gain);
    for (const auto& [weight, mean, covariance] : splits[j].halves) {
      tried.put(weight, mean, covariance.rows(), covariance.values());
    }
  }
  for (Packet& packet : gather(ranks, tried)) {
    for (Index j = 0, rows = 0; !packet.is_used_up();) {
      packet.take(j);
      packet.take(splits[j].gain);
      for (auto& [weight, mean, covariance] : splits[j].halves) {
        Values entries;
        packet.take(weight, mean, rows, entries);
        covariance = Matrix(rows, std::ssize(mean), entries);
      }
    }
  }
}

}  // namespace

Assignment::Assignment(const Problem& problem, const Gaussians& model)
    : problem_(problem),
      model_(model),
      members_(model.count()),
      confusion_(model.count(), model.count()) {
  const std::vector<Share> shares = notable_shares(problem.rows, model);
  for (auto share = shares.begin(); share != shares.end(); ++share) {
    members_[share->component].push_back({share->row, share->weight});
    for (auto other = share + 1; other != shares.end() && other->row == share->row; ++other) {
      confusion_(share->component, other->component) += entropy(share->weight, other->weight);
    }
  }
}

// Fits one Gaussian and then two to the rows. Whatever two gain there, the mixture gains at least.
Split Assignment::split_rows(std::span<const WeightedRow> members, const Component& whole,
                             Rng& rng) const {
  const Stage stage("try a split");
  if (members.size() < 2) return {};
  const Rows rows = problem_.rows.subset(members);
  const Problem local{rows, problem_.limits};
  Gaussians one{model_.type, {whole}};
  one.components[0].weight = 1;
  const Solution single = run_em(local, one, {.iterations = 1, .accelerate = false});
  const Gaussians twins{model_.type, {single.model.components[0], single.model.components[0]}};
  Solution best;
  for (const Labels& labels : cuts(rows, single.model, rng)) {
    Solution pair = run_em(local, estimate(local, twins, labels), audition);
    if (pair.model.count() == 2 && pair.merit > best.merit) best = std::move(pair);
  }
  if (best.model.count() < 2) return {};
  Solution longer = run_em(local, best.model, rehearsal);
  if (longer.model.count() == 2 && longer.merit > best.merit) best = std::move(longer);
  Split split{(best.merit - single.merit) * rows.weight() / problem_.rows.weight(),
              {best.model.components[0], best.model.components[1]}};
  for (Component& half : split.halves) half.weight *= whole.weight;
  return split;
}

std::vector<Split> Assignment::splits(Rng& rng) const {
  std::vector<Split> result(model_.count());
  const std::uint64_t seed = rng.bits();
  const Ranks& ranks = problem_.rows.ranks();
  const std::vector<Index> own = dealt_to(ranks, members_);
  parallel_for(std::ssize(own), [&](Index task, int /*worker*/) {
    const Index j = own[task];
    Rng stream(seed, j);
    result[j] = split_rows(members_[j], model_.components[j], stream);
  });
  if (ranks.size() > 1) pool_splits(ranks, own, result);
  return result;
}

Split Assignment::recut(const Merge& pair, Rng& rng) const {
  std::vector<WeightedRow> members = members_[pair.first];
  members.insert(members.end(), members_[pair.second].begin(), members_[pair.second].end());
  return split_rows(members, merged(model_.components[pair.first], model_.components[pair.second]),
                    rng);
}

// A merge widens the covariance, but no longer has to say which of the two a row came from. That
// saving is the entropy of the two weights, less what the overlap had left unsaid anyway.
std::vector<Merge> Assignment::merges() const {
  Values volumes(model_.count());
  for_each_component(model_, [&](Index j) { volumes[j] = model_.components[j].log_determinant(); });
  std::vector<Merge> result(model_.count() * (model_.count() - 1) / 2);
  for_each_component(model_, [&](Index j) {
    for (Index i = 0; i < j; ++i) {
      const Component& first = model_.components[i];
      const Component& second = model_.components[j];
      Gaussians both{model_.type, {merged(first, second)}};
      if (model_.type == Covariance::spherical) constrain(both, problem_.limits);
      const double volume = both.components[0].log_determinant();
      const double widening =
          (first.weight * (volume - volumes[i]) + second.weight * (volume - volumes[j])) / 2;
      const double saving =
          entropy(first.weight, second.weight) - confusion_(i, j) / problem_.rows.weight();
      result[j * (j - 1) / 2 + i] = {widening - saving, i, j};
    }
  });
  std::ranges::stable_sort(result, {}, &Merge::loss);
  return result;
}

}  // namespace polyad::mixture
