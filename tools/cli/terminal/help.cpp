#include "cli/terminal/help.hpp"

#include <algorithm>

namespace polyad::cli {
namespace {

constexpr std::size_t page_width = 80;
constexpr std::size_t flag_column = 24;
constexpr std::size_t command_column = 20;

// A term, and its explanation wrapped in a column beside it, or below a long term.
std::string entry(const std::string& term, const std::string& explanation, std::size_t column) {
  const std::string indent = join_text('\n', std::string(column, ' '));
  const std::size_t used = 2 + text_width(term);
  return join_text("  ", term, used + 2 <= column ? std::string(column - used, ' ') : indent,
                   joined(wrap(explanation, page_width - column), indent), '\n');
}

std::string flag_entries(const std::vector<Flag>& flags) {
  std::string text;
  for (const Flag& flag : flags) text += entry(flag_term(flag), flag.help, flag_column);
  return text;
}

}  // namespace

std::string flag_term(const Flag& flag) {
  return join_text(flag.alias, flag.alias.empty() ? "" : ", ", flag.name,
                   flag.value.empty() ? "" : " ", flag.value,
                   flag.use == Use::repeatable ? " ..." : "");
}

std::string synopsis(const Command& command) {
  std::string text = "polyad " + command.name;
  for (const Operand& operand : command.operands) {
    text += operand.use == Use::required ? join_text(' ', operand.name)
                                         : join_text(" [", operand.name, ']');
  }
  for (const Flag& flag : command.flags) {
    if (flag.use == Use::required) text += join_text(' ', flag.name, ' ', flag.value);
  }
  return text + " [flags]";
}

std::string overview(const std::string& family) {
  const std::string program = family.empty() ? "polyad" : "polyad " + family;
  std::string text = join_text("Usage: ", program, " COMMAND [arguments] [flags]\n\n");
  if (family.empty()) {
    text +=
        "Draws combinations of attributes that labelled pictures never showed (vae), and\n"
        "fits Gaussian mixtures to tables (gmm). Start with 'polyad demo'.\n\n";
  }
  text += "Commands:\n";
  for (const Command& command : commands()) {
    if (family.empty() || command.family() == family) {
      text += entry(command.name, command.summary, command_column);
    }
  }
  return join_text(text, "\n'", program, " COMMAND --help' describes a command.",
                   family.empty() ? " --version gives the version.\n" : "\n");
}

std::string help_for(const Command& command) {
  std::string text = join_text("Usage: ", synopsis(command), "\n\n",
                               joined(wrap(command.summary, page_width), "\n"), ".\n");
  if (!command.details.empty()) {
    text += join_text('\n', joined(wrap(command.details, page_width), "\n"), '\n');
  }
  if (!command.operands.empty()) text += "\nArguments:\n";
  for (const Operand& operand : command.operands) {
    text += entry(operand.name, operand.help, flag_column);
  }
  if (!command.flags.empty()) text += join_text("\nFlags:\n", flag_entries(command.flags));
  text += join_text("\nFlags of every command:\n", flag_entries(common_flags()));
  if (!command.examples.empty()) {
    text += join_text("\nExamples:\n  ", joined(command.examples, "\n  "), '\n');
  }
  return text;
}

}  // namespace polyad::cli
