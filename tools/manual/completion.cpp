#include <algorithm>
#include <array>

#include "cli/commands/recipe.hpp"
#include "manual.hpp"

namespace polyad::cli {
namespace {

using Words = std::vector<std::string>;

// What may be typed for a flag's value or for an operand.
struct Offer {
  Words words;
  bool takes_paths = false;
};

// Reads a description such as "N|auto" or "FILE". Placeholders are in upper case.
Offer offer_for(const std::string& value) {
  Offer offer;
  if (value == "RECIPE") {
    for (const EmbeddedFile& recipe : embedded_recipes()) offer.words.emplace_back(recipe.name);
    return offer;
  }
  for (std::size_t start = 0; start < value.size();) {
    const std::string part = value.substr(start, value.find('|', start) - start);
    start += part.size() + 1;
    const auto is_in_part = [&](const char* mark) { return part.find(mark) != std::string::npos; };
    if (std::ranges::any_of(
            std::array{".", "FILE", "DIR", "FOLDER", "MODEL", "IMAGES", "TABLE", "INPUT"},
            is_in_part)) {
      offer.takes_paths = true;
    } else if (std::ranges::none_of(part, [](char c) { return c >= 'A' && c <= 'Z'; })) {
      offer.words.push_back(part);
    }
  }
  return offer;
}

Offer operands_of(const Command& command) {
  return command.operands.empty() ? Offer{} : offer_for(command.operands.front().name);
}

std::vector<Flag> flags_of(const Command& command) {
  return all_of({command.flags, common_flags()});
}

// A value that may be left out is not offered.
bool is_switch(const Flag& flag) { return flag.value.empty() || flag.value.starts_with('['); }

Words spellings(const Flag& flag) {
  return flag.alias.empty() ? Words{flag.name} : Words{flag.name, flag.alias};
}

// The words that may follow "polyad", or "polyad vae" and the like.
struct Menu {
  std::string family;
  Words words, summaries;
};

std::vector<Menu> menus() {
  std::vector<Menu> all{{"", {"--help", "--version"}, {"List the commands", "Print the version"}}};
  for (const Command& command : commands()) {
    const std::string family = command.family();
    const bool is_nested = family != command.name;
    if (all.front().words.back() != family) {
      all.front().words.push_back(family);
      all.front().summaries.push_back(is_nested ? "The " + family + " commands" : command.summary);
      if (is_nested) all.push_back({family});
    }
    if (!is_nested) continue;
    all.back().words.push_back(command.name.substr(family.size() + 1));
    all.back().summaries.push_back(command.summary);
  }
  return all;
}

// Every command and every family of them.
Words known_names() {
  Words names;
  for (const Menu& menu : menus()) {
    if (!menu.family.empty()) names.push_back(menu.family);
  }
  for (const Command& command : commands()) names.push_back(command.name);
  return names;
}

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

// For bash and zsh.
std::string in_shell_quotes(std::string_view text) {
  return join_text('"', with_backslashes(text, "\"\\$`"), '"');
}

std::string known_pattern() {
  Words names = known_names();
  std::ranges::transform(names, names.begin(), in_shell_quotes);
  return joined(names, " | ");
}

std::string bash_settings(const Offer& offer) {
  return join_text("words='", joined(offer.words, " "), "' paths=", offer.takes_paths ? "1" : "");
}

std::string zsh_action(const Offer& offer) {
  if (offer.takes_paths) return "_files";
  return offer.words.empty() ? " " : join_text('(', joined(offer.words, " "), ')');
}

std::string zsh_arguments(const Command& command) {
  Words specifications{"_arguments -S"};
  for (const Flag& flag : flags_of(command)) {
    const std::string value = is_switch(flag) ? ""
                                              : join_text(':', with_backslashes(flag.value, ":"),
                                                          ':', zsh_action(offer_for(flag.value)));
    for (const std::string& name : spellings(flag)) {
      specifications.push_back(in_shell_quotes(
          join_text(flag.use == Use::repeatable ? "*" : "", name, value.empty() ? "[" : "=[",
                    with_backslashes(flag.help, "[]:\\"), ']', value)));
    }
  }
  for (const Operand& operand : command.operands) {
    specifications.push_back(
        in_shell_quotes(join_text(':', operand.name, ':', zsh_action(offer_for(operand.name)))));
  }
  return joined(specifications, " \\\n      ");
}

std::string in_fish_quotes(std::string_view text) {
  return join_text('\'', with_backslashes(text, "'\\"), '\'');
}

std::string fish_line(const std::string& name, const std::string& options) {
  return join_text("complete -c polyad -n '__polyad_is_at \"", name, "\"'", options, '\n');
}

std::string fish_options(const Offer& offer) {
  return join_text(offer.takes_paths ? " -F" : " -f",
                   offer.words.empty() ? "" : " -a " + in_fish_quotes(joined(offer.words, " ")));
}

}  // namespace

std::string bash_completion() {
  std::string positions, values;
  for (const Menu& menu : menus()) {
    positions += join_text("    '", menu.family, "') ", bash_settings({menu.words}), " ;;\n");
  }
  for (const Command& command : commands()) {
    Words names;
    for (const Flag& flag : flags_of(command)) {
      names.push_back(flag.name);
      for (const std::string& name : is_switch(flag) ? Words() : spellings(flag)) {
        values += join_text("    '", command.name, ' ', name, "') ",
                            bash_settings(offer_for(flag.value)), " ;;\n");
      }
    }
    positions += join_text("    '", command.name, "') ", bash_settings(operands_of(command)),
                           " flags='", joined(names, " "), "' ;;\n");
  }
  return join_text(R"(# Completion of polyad for bash.
_polyad() {
  local current=$2 previous=$3 command='' word words='' paths='' flags=''
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    word=${command:+$command }$word
    case $word in )",
                   known_pattern(), R"() command=$word ;; esac
  done
  case $command in
)",
                   positions, R"(  esac
  if [[ $current == -* || -z $words$paths ]]; then words=${flags:-$words} paths=; fi
  case "$command $previous" in
)",
                   values, R"(  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  [[ -z $paths ]] || compopt -o default
}
complete -F _polyad polyad
)");
}

std::string zsh_completion() {
  std::string cases;
  for (const Menu& menu : menus()) {
    Words items;
    for (std::size_t i = 0; i < menu.words.size(); ++i) {
      items.push_back(in_shell_quotes(menu.words[i] + ':' + menu.summaries[i]));
    }
    cases += join_text("  '", menu.family, "')\n    local -a menu=(", joined(items, "\n      "),
                       ")\n    _describe command menu ;;\n");
  }
  for (const Command& command : commands()) {
    cases += join_text("  '", command.name, "')\n    ", zsh_arguments(command), " ;;\n");
  }
  return join_text(R"(#compdef polyad
local command='' word
while ((CURRENT > 2)); do
  word=${command:+$command }$words[2]
  case $word in )",
                   known_pattern(), R"() command=$word ;; *) break ;; esac
  shift words
  ((CURRENT--))
done
case $command in
)",
                   cases, "esac\n");
}

std::string fish_completion() {
  Words names = known_names();
  std::ranges::transform(names, names.begin(), in_fish_quotes);
  std::string script = join_text(R"(# Completion of polyad for fish.
function __polyad_is_at
    set -l found
    for word in (commandline -opc)[2..]
        contains -- (string join -- ' ' $found $word) )",
                                 joined(names, " "), R"(
        and set -a found $word
    end
    test "$found" = "$argv"
end
)");
  for (const Menu& menu : menus()) {
    for (std::size_t i = 0; i < menu.words.size(); ++i) {
      script += fish_line(menu.family, join_text(fish_options({{menu.words[i]}}), " -d ",
                                                 in_fish_quotes(menu.summaries[i])));
    }
  }
  for (const Command& command : commands()) {
    const Offer operands = operands_of(command);
    // Files are the default, and forcing them would also offer them for every flag's value.
    if (!operands.takes_paths) script += fish_line(command.name, fish_options(operands));
    for (const Flag& flag : flags_of(command)) {
      script +=
          fish_line(command.name,
                    join_text(" -l ", flag.name.substr(2),
                              flag.alias.empty() ? "" : " -s " + flag.alias.substr(1),
                              is_switch(flag) ? "" : " -r" + fish_options(offer_for(flag.value)),
                              " -d ", in_fish_quotes(flag.help)));
    }
  }
  return script;
}

}  // namespace polyad::cli
