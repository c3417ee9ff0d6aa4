// The checks of a block's shared memory.
#include "backend/emulated/emulated_memory.hpp"
#include "backend/emulated/launch_emulated.hpp"

namespace polyad::emulated {

// An odd stride visits each of a power of two of threads once.
void SharedHistory::run_phase(void (*call)(const void* phase, int thread), const void* phase) {
  ++now_.phase;
  for (int turn = 0; turn < threads_per_block; ++turn) {
    now_.thread = (turn * 77 + now_.phase * 31) % threads_per_block;
    call(phase, now_.thread);
  }
}

void SharedHistory::read(int element) {
  check_bounds(element);
  if (writes_[element].phase == 0) report_fault("shared memory is read that was never written");
  if (is_other_thread(writes_[element]))
    report_fault("a race in shared memory: one thread reads what another writes");
  reads_[element] = {now_.phase, is_other_thread(reads_[element]) ? -1 : now_.thread};
}

void SharedHistory::write(int element) {
  check_bounds(element);
  if (is_other_thread(writes_[element]) || is_other_thread(reads_[element]))
    report_fault("a race in shared memory: one thread writes what another touches");
  writes_[element] = now_;
}

void SharedHistory::check_bounds(int element) {
  if (element < 0 || element >= threads_per_block)
    report_fault("an access is outside shared memory");
}

}  // namespace polyad::emulated
