// The last stage of training, which gives the pictures their detail.
//
// Where a code leaves something open, such as the place of a wrinkle, the likeliest picture is the
// average of all possibilities, which is a blur. So the decoder goes on training against a critic,
// which notices blur. The encoder and the mean codes stay as they are.
//
// Such a contest can collapse into noise. So its pictures are reviewed now and then, by a measure
// that does not learn, and only weights that pass a review are kept.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "vae/detail/contest.hpp"

namespace polyad {

class Sharpening {
 public:
  /// The model must have its LatentFit, and be outside training mode. It and the set must outlive
  /// this.
  Sharpening(detail::VaeState& state, const TrainingSet& set, std::vector<LocalEdit> edits,
             std::int64_t steps);

  /// Takes step number `step`. After the last one, the decoder has the best weights that were
  /// found, which are those that it began with if nothing helped.
  void step(std::int64_t step);

  /// The missing combinations whose local edit the weights that are kept have learned.
  std::vector<std::int64_t> retouched() const;

  /// All that a checkpoint needs, apart from the decoder's own weights.
  NamedTensors state() const;
  void load_state(const ModelFile& file, const std::string& prefix);

 private:
  void start_contest();
  void borrow_mixtures();
  void review();
  void recover();
  double distance() const;

  detail::VaeState& state_;
  const TrainingSet& set_;
  std::int64_t steps_;
  Reader reader_;
  std::vector<LocalEdit> edits_;
  Retouched retouched_;
  std::vector<Tensor> weights_;              // The decoder's own.
  std::vector<Tensor> averaged_, accepted_;  // Their running average, and its last good state.
  double first_distance_ = 0, least_distance_ = 0;
  std::int64_t collapses_ = 0;
  bool has_passed_ = false;  // Whether any weights have passed a review.
  std::optional<Contest> contest_;
};

}  // namespace polyad
