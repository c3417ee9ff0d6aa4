// How a command describes itself. A file adds one to the program by defining a Registration:
//
//   Json greet(const Arguments& arguments, Console& console) { ... }
//   const Registration greet_command({.name = "say hello",
//                                     .summary = "Greet someone",
//                                     .operands = {{"NAME", "whom to greet"}},
//                                     .flags = {{"--times", "N", "how often (default 1)"}},
//                                     .run = greet});
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/terminal/console.hpp"
#include "polyad/json.hpp"

namespace polyad::cli {

struct Command {
  std::string name;     ///< One word or two, such as "vae train".
  std::string summary;  ///< One line, without a full stop.
  std::vector<Operand> operands;
  std::vector<Flag> flags;  ///< Besides the common ones.
  std::string details;      ///< Paragraphs for --help, separated by '\n'. They get wrapped.
  std::vector<std::string> examples;  ///< Whole command lines.
  /// Returns the object that --json prints. InputError gives exit status 2, other errors 1.
  Json (*run)(const Arguments& arguments, Console& console) = nullptr;
  int position = 0;  ///< Commands that share a first word are listed by this, then by name.
  /// Whether it shares its work between job_ranks(). If not, only the first rank runs it.
  bool uses_ranks = false;

  std::string family() const { return name.substr(0, name.find(' ')); }
};

/// Adds a command, or replaces the one of that name. `reproduce` registers itself again whenever a
/// runner brings it more flags.
struct Registration {
  explicit Registration(Command command);
};

/// Every command, in the order that the help lists them.
const std::vector<Command>& commands();

/// For commands that share flags: `.flags = all_of({table_flags(), {{"--out", ...}}})`.
std::vector<Flag> all_of(std::initializer_list<std::vector<Flag>> groups);

}  // namespace polyad::cli
