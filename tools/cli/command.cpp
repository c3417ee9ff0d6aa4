#include "cli/command.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace polyad::cli {
namespace {

std::vector<Command>& registry() {
  static std::vector<Command> registered;
  return registered;
}

bool listed_before(const Command& first, const Command& second) {
  static constexpr std::array families = {"demo", "vae", "gmm", "data", "inspect", "bench"};
  const auto key = [](const Command& command) {
    const auto family = std::find(families.begin(), families.end(), command.family());
    return std::make_tuple(family, command.position, std::string_view(command.name));
  };
  return key(first) < key(second);
}

}  // namespace

Registration::Registration(Command command) {
  std::erase_if(registry(), [&](const Command& known) { return known.name == command.name; });
  const auto place = std::upper_bound(registry().begin(), registry().end(), command, listed_before);
  registry().insert(place, std::move(command));
}

const std::vector<Command>& commands() { return registry(); }

std::vector<Flag> all_of(std::initializer_list<std::vector<Flag>> groups) {
  std::vector<Flag> flags;
  for (const auto& group : groups) flags.insert(flags.end(), group.begin(), group.end());
  return flags;
}

}  // namespace polyad::cli
