// Planning a strided loop over several arrays at once.
#include "backend/descriptors.hpp"

namespace polyad {

void Walk::add_loop(Index extent, Index first_step, Index second_step) {
  if (extent == 1) return;
  if (depth > 0) {
    Loop& outer = loops[depth - 1];
    if (outer.first_step == extent * first_step && outer.second_step == extent * second_step) {
      outer = {outer.extent * extent, first_step, second_step};
      return;
    }
  }
  loops[depth++] = {extent, first_step, second_step};
}

Walk::Loop Walk::run() const { return depth > 0 ? loops[depth - 1] : Loop{1, 1, 1}; }

Index Walk::run_count() const {
  Index count = run().extent > 0 ? 1 : 0;
  for (int level = 0; level < depth - 1; ++level) count *= loops[level].extent;
  return count;
}

Walk::Offsets Walk::start_of_run(Index run) const {
  Offsets offsets{0, 0};
  for (int level = depth - 2; level >= 0; --level) {
    const Loop& loop = loops[level];
    const Index position = level > 0 ? run % loop.extent : run;
    offsets.first += position * loop.first_step;
    offsets.second += position * loop.second_step;
    if (level > 0) run /= loop.extent;
  }
  return offsets;
}

}  // namespace polyad
