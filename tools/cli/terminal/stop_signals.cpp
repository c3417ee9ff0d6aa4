#include "cli/terminal/stop_signals.hpp"

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

namespace polyad::cli {
namespace {

constexpr std::int64_t never = -1;
std::atomic<std::int64_t> requested_at = never;  // In milliseconds.

void handle_both(void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigemptyset(&action.sa_mask);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

// `timeout` and job schedulers signal both a process and its group, so one request can arrive
// twice. Only a signal that comes a while after the first means "now".
void on_signal(int signal) {
  timespec clock{};
  clock_gettime(CLOCK_MONOTONIC, &clock);
  const std::int64_t now = clock.tv_sec * std::int64_t{1000} + clock.tv_nsec / 1000000;
  std::int64_t first = never;
  if (!requested_at.compare_exchange_strong(first, now) && now - first > 250) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

StopSignals::StopSignals() {
  requested_at = never;
  handle_both(on_signal);
}

StopSignals::~StopSignals() { handle_both(SIG_DFL); }

bool StopSignals::requested() { return requested_at != never; }

}  // namespace polyad::cli
