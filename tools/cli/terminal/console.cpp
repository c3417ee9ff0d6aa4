#include "cli/terminal/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "cli/job.hpp"

namespace polyad::cli {
namespace {

int terminal_columns() {
  const char* terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || (terminal != nullptr && std::strcmp(terminal, "dumb") == 0)) {
    return 0;
  }
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// A failure here has nowhere to be reported, and is no reason to lose the work.
void write_error_stream(std::string_view text) {
  if (!text.empty() && is_first_rank()) std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace

Console::Console(bool json, bool quiet)
    : json_(json), quiet_(quiet), display_(terminal_columns()) {}

Console::~Console() { write_error_stream(display_.clear()); }

void Console::write(std::string_view bytes) {
  if (bytes.empty() || !is_first_rank()) return;
  write_error_stream(display_.clear());
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
      std::fflush(stdout) != 0) {
    throw Error(join_text("cannot write to standard output: ", std::strerror(errno)));
  }
}

void Console::write_aside(std::string_view text) {
  write_error_stream(join_text(display_.clear(), text));
}

ProgressCallback Console::progress() {
  return [this](const Progress& progress) {
    if (quiet_) return;
    const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
    write_error_stream(display_.update(progress, now.count()));
  };
}

}  // namespace polyad::cli
