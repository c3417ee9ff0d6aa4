// Without OpenMP, all work stays on the thread that asked for it.
#include "core/threads/team.hpp"

namespace polyad::team {

int size(int /*wanted*/) { return 1; }

bool may_shrink(int /*threads*/) { return false; }

bool is_running() { return false; }

void run(int /*threads*/, void (*work)(void* context, int member) noexcept, void* context) {
  work(context, 0);
}

}  // namespace polyad::team
