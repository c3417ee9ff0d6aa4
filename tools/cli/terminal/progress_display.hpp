// Turns progress reports into text: a bar on a terminal, occasional lines otherwise.
#pragma once

#include <cstdint>
#include <string>

#include "polyad/progress.hpp"

namespace polyad::cli {

class ProgressDisplay {
 public:
  /// `columns` is the terminal's width, or 0 for a file or a pipe.
  explicit ProgressDisplay(int columns) : columns_(columns) {}

  /// What to write for a report made at time `now`, in seconds. It is usually empty.
  std::string update(const Progress& progress, double now);
  /// What to write to take the bar away, before other text.
  std::string clear();

 private:
  std::string describe(const Progress& progress, double now, bool with_bar) const;

  int columns_;
  bool bar_visible_ = false;
  std::string stage_;
  std::int64_t first_done_ = 0;  // Not 0 in a resumed run.
  std::int64_t last_done_ = 0;
  double stage_start_ = 0;
  double last_shown_ = -1;
  bool stage_shown_ = false;
};

}  // namespace polyad::cli
