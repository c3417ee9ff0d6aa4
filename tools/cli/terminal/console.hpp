// Where a command's words go: results to standard output, all else to standard error. Of several
// ranks, only the first prints.
#pragma once

#include <string_view>

#include "cli/terminal/progress_display.hpp"
#include "cli/terminal/text.hpp"
#include "polyad/progress.hpp"
#include "polyad/require.hpp"

namespace polyad::cli {

/// print, note, aside and warn join their parts as join_text does, and end the line.
class Console {
 public:
  Console(bool json, bool quiet);
  ~Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  bool json() const { return json_; }

  /// A result, or an AlignedTable, for people to read. Left out under --json.
  template <class... Parts>
  void print(const Parts&... parts) {
    if (!json_) write(join_text(parts..., '\n'));
  }
  /// What is going on. Left out under --quiet.
  template <class... Parts>
  void note(const Parts&... parts) {
    if (!quiet_) write_aside(join_text(parts..., '\n'));
  }
  /// A report that was asked for, beside the result. Always shown.
  template <class... Parts>
  void aside(const Parts&... parts) {
    write_aside(join_text(parts..., '\n'));
  }
  /// A reason to doubt the result. Always shown.
  template <class... Parts>
  void warn(const Parts&... parts) {
    write_aside(join_text("warning: ", parts..., '\n'));
  }

  /// Bytes for standard output, whatever the flags. Throws if they cannot be written.
  void write(std::string_view bytes);

  /// Shows each stage with its rate and time left. Cheap enough to call at every step.
  ProgressCallback progress();

 private:
  void write_aside(std::string_view text);

  bool json_;
  bool quiet_;
  ProgressDisplay display_;
};

}  // namespace polyad::cli
