#include "cli/terminal/progress_display.hpp"

#include <algorithm>

#include "cli/terminal/text.hpp"
#include "polyad/require.hpp"

namespace polyad::cli {
namespace {

constexpr std::string_view erase_line = "\r\033[K";
constexpr int bar_width = 20;

// The seconds before a stage is first shown, and between updates. A short stage is never shown.
struct Delays {
  double first;
  double between;
};
constexpr Delays terminal_delays{0.2, 0.1};
constexpr Delays log_delays{2, 10};

std::string bar(double fraction) {
  const int filled = static_cast<int>(fraction * bar_width);
  return join_text('[', std::string(filled, '#'), std::string(bar_width - filled, '.'), "] ");
}

std::string rate_text(double rate) {
  return rate < 100 ? fixed(rate, rate < 1 ? 2 : 1) : grouped(static_cast<std::int64_t>(rate));
}

}  // namespace

std::string ProgressDisplay::update(const Progress& progress, double now) {
  std::string text;
  if (progress.stage != stage_ || progress.done < last_done_) {
    text = clear();
    stage_ = progress.stage;
    first_done_ = progress.done;
    stage_start_ = now;
    stage_shown_ = false;
  }
  last_done_ = progress.done;

  const bool on_terminal = columns_ > 0;
  if (progress.total > 0 && progress.done >= progress.total) {
    if (!stage_shown_) return text;
    stage_shown_ = false;
    return join_text(clear(), describe(progress, now, false), '\n');
  }
  const Delays delays = on_terminal ? terminal_delays : log_delays;
  if (now < (stage_shown_ ? last_shown_ + delays.between : stage_start_ + delays.first))
    return text;
  stage_shown_ = true;
  last_shown_ = now;
  if (!on_terminal) return describe(progress, now, false) + '\n';

  // A line that wraps could not be erased.
  const auto room = static_cast<std::size_t>(columns_ - 1);
  std::string line = describe(progress, now, true);
  if (line.size() > room) line = describe(progress, now, false).substr(0, room);
  bar_visible_ = true;
  return join_text(erase_line, line);
}

std::string ProgressDisplay::clear() {
  const bool was_visible = bar_visible_;
  bar_visible_ = false;
  return std::string(was_visible ? erase_line : "");
}

std::string ProgressDisplay::describe(const Progress& progress, double now, bool with_bar) const {
  const double elapsed = std::max(now - stage_start_, 1e-9);
  const double rate = static_cast<double>(progress.done - first_done_) / elapsed;
  std::string text = stage_ + ": ";
  if (progress.total > 0) {
    const double fraction = std::clamp(
        static_cast<double>(progress.done) / static_cast<double>(progress.total), 0.0, 1.0);
    if (with_bar) text += bar(fraction);
    text += join_text(grouped(progress.done), " of ", grouped(progress.total));
  } else {
    text += grouped(progress.done);
  }
  if (rate > 0) text += join_text(", ", rate_text(rate), "/s");
  if (rate > 0 && progress.done < progress.total) {
    const double left = static_cast<double>(progress.total - progress.done) / rate;
    text += join_text(", ", duration(left), " left");
  } else {
    text += join_text(", in ", duration(elapsed));
  }
  if (!progress.detail.empty()) text += join_text(", ", progress.detail);
  return text;
}

}  // namespace polyad::cli
