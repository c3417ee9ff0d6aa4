// polyad reproduce
#include <algorithm>

#include "cli/commands/recipe.hpp"
#include "cli/files/outputs.hpp"
#include "polyad/files.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

std::vector<RecipeRunner>& runners() {
  static std::vector<RecipeRunner> registered;
  return registered;
}

std::vector<Recipe> recipes() {
  std::vector<Recipe> parsed;
  for (const EmbeddedFile& file : embedded_recipes()) {
    parsed.push_back({std::string(file.name), Json::parse(file.text, file.name)});
  }
  std::sort(parsed.begin(), parsed.end(), [](const Recipe& first, const Recipe& second) {
    return natural_less(first.name, second.name);
  });
  return parsed;
}

const RecipeRunner& runner_of(const Recipe& recipe) {
  const std::string& name = recipe.settings.at("runner").as_string();
  for (const RecipeRunner& runner : runners()) {
    if (runner.name == name) return runner;
  }
  throw Error(join_text("the recipe ", recipe.name, " names an unknown runner, ", name));
}

bool has_flag(const std::vector<Flag>& flags, const std::string& name) {
  return std::any_of(flags.begin(), flags.end(),
                     [&](const Flag& flag) { return flag.name == name; });
}

Json list_recipes(Console& console) {
  AlignedTable table;
  Json listed = Json::array();
  for (const Recipe& recipe : recipes()) {
    const std::string& summary = recipe.settings.at("summary").as_string();
    table.add_row({recipe.name, summary});
    listed.push_back(Json::object(
        {{"name", recipe.name}, {"summary", summary}, {"runner", runner_of(recipe).name}}));
  }
  console.print("Recipes:\n", table, "\n\nRun one with 'polyad reproduce RECIPE'.");
  return Json::object({{"recipes", listed}});
}

Json reproduce(const Arguments& arguments, Console& console) {
  if (!arguments.has("RECIPE")) return list_recipes(console);

  const std::vector<Recipe> known = recipes();
  std::vector<std::string> names(known.size());
  std::transform(known.begin(), known.end(), names.begin(),
                 [](const Recipe& recipe) { return recipe.name; });
  const Recipe& recipe = known[require_name(names, arguments.text("RECIPE"), "Polyad", "recipe")];
  const RecipeRunner& runner = runner_of(recipe);
  for (const RecipeRunner& other : runners()) {
    for (const Flag& flag : other.flags) {
      require(!arguments.has(flag.name) || has_flag(runner.flags, flag.name), flag.name,
              " does not apply to the recipe ", recipe.name);
    }
  }

  const std::string folder = arguments.text("--out", "results/" + recipe.name);
  const std::string result_path = folder + "/result.json";
  outputs().claim_marked(result_path, [&](std::string_view bytes) {
    const Json earlier = Json::parse(bytes);
    return earlier.at("recipe") == recipe.name && earlier.keys().back() == "recipe";
  });
  console.note(recipe.name, ": ", recipe.settings.at("summary").as_string());
  Json result = runner.run(recipe, folder, arguments, console);
  result["recipe"] = recipe.name;
  write_file(result_path, result.dump(2) + '\n');
  outputs().mark(result_path);
  console.note("The results are in ", folder);
  return result;
}

// The command has the flags of all runners. Files are initialised in no fixed order, so each runner
// registers the command again, with the flags that are known by then.
Command describe() {
  Command command{
      .name = "reproduce",
      .summary = "Run one of the papers' experiments, or list them",
      .operands = {{"RECIPE", "the experiment; without it, all are listed", Use::optional}},
      .flags = {{"--out", "DIR", "the folder for tables and plots (default results/RECIPE)"}},
      .run = reproduce};
  for (const RecipeRunner& runner : runners()) {
    for (const Flag& flag : runner.flags) {
      if (!has_flag(command.flags, flag.name)) command.flags.push_back(flag);
    }
  }
  return command;
}

const Registration reproduce_command(describe());

}  // namespace

RunnerRegistration::RunnerRegistration(RecipeRunner runner) {
  runners().push_back(std::move(runner));
  const Registration with_its_flags(describe());
}

}  // namespace polyad::cli
