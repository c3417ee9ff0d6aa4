// The one rule for outputs. A command may replace its own earlier output. Replacing anything else
// needs --force, and it never replaces its inputs.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "cli/command.hpp"
#include "cli/files/command_inputs.hpp"
#include "cli/files/output_marks.hpp"

namespace polyad::cli {

/// Whether a file's bytes are those of a command's own output. An InputError means no.
using Recognizer = std::function<bool(std::string_view bytes)>;

/// A command claims each output before its long work, and before it writes any. A claim throws
/// InputError if the rule forbids the output, or if it cannot be written. Only the first rank
/// writes, so on the others a claim does nothing.
class Outputs {
 public:
  /// While it lives, it is what outputs() returns.
  Outputs(const Command& command, const Arguments& arguments);
  ~Outputs();
  Outputs(const Outputs&) = delete;
  Outputs& operator=(const Outputs&) = delete;

  /// For a file whose contents show whose it is, such as a model.
  void claim(const std::string& path, const Recognizer& is_own);
  /// For a file that a user's own may resemble, such as a table. Call mark() once it is written.
  /// An earlier file is recognised by its mark, and by `is_own` only if it has none.
  void claim_marked(const std::string& path, const Recognizer& is_own);
  void mark(const std::string& path) { marks_.add(path); }

  /// Refuses an output that is also an input, even under --force. Every claim does this too.
  void require_no_input(const std::string& path);
  /// For an input that the arguments do not name. The claims so far are checked against it.
  void add_input(const std::string& role, const std::string& path);
  /// Whether claim_marked() would accept the file without --force.
  bool is_earlier_output(const std::string& path, const Recognizer& is_own);
  /// Whether the mark is this command's, and the file has not changed since.
  bool wrote(const Mark& mark) const { return mark.command == command_ && mark.is_intact; }
  /// Unless --force was given, throws an InputError that says why the file may not be replaced.
  void require_force(const std::string& path);

  bool is_forced() const { return is_forced_; }
  CommandInputs& inputs() { return inputs_; }
  OutputMarks& marks() { return marks_; }

 private:
  bool reserve(const std::string& path);

  std::string command_;
  bool is_forced_;
  CommandInputs inputs_;
  OutputMarks marks_;
  std::set<std::string> claimed_;
};

/// The outputs of the command that is running.
Outputs& outputs();

/// False if there is no such file, or it is empty, a pipe, a device or standard output.
bool holds_data(const std::string& path);
/// Whether the file holds data that the recognizer accepts.
bool is_recognized(const std::string& path, const Recognizer& is_own);

}  // namespace polyad::cli
