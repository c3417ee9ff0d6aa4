// Learning from pictures that lack some of their labels. A small classifier learns the labels that
// are given, and guesses the others.
#pragma once

#include <string>

#include "vae/training/training_set.hpp"

namespace polyad {

struct GuessedSets {
  /// The pictures with all their labels, and those whose guesses are as good.
  TrainingSet sure;
  /// The others. They teach the networks what pictures look like, but they do not count as pictures
  /// of their combination, whose mean they would spoil.
  TrainingSet unsure;
  /// Of the pictures and their given labels, as guesses may differ between machines. It is empty if
  /// nothing was guessed.
  std::string fingerprint;
};

/// `labels` are those of this rank's pictures, and `complete` is what select_pictures() chose from
/// them. A picture is left out if it has no label at all, or if it might be held out.
GuessedSets guess_missing_labels(const TrainingSet& complete, const Labels& labels,
                                 const VaeOptions& options);

}  // namespace polyad
