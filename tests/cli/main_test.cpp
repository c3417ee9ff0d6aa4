// The conventions that every command shares.
#include "polyad/json.hpp"
#include "polyad/ranks.hpp"
#include "polyad/runtime.hpp"
#include "support/files.hpp"
#include "support/program.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using Words = std::vector<std::string>;

TEST_CASE("the program tells its version, and refuses wrong calls with status 2", "[cli]") {
  CHECK(run_polyad({"--version"}).out == "polyad " + std::string(version()) + '\n');
  const std::pair<Words, const char*> calls[] = {
      {{}, "Commands:"},
      {{"gmm"}, "gmm fit"},
      {{"reproduse"}, "did you mean 'reproduce'"},
      {{"gmm", "fot"}, "did you mean 'gmm fit'"},
      {{"train"}, "did you mean 'vae train'"},
      {{"--threads", "-1", "reproduce"}, "polyad reproduce: --threads must"},
      {{"reproduce", "--seed", "x"}, "--seed must"},
      {{"reproduce", "no-such-recipe"}, "no-such-recipe"}};
  for (const auto& [words, message] : calls) {
    const RunResult run = run_polyad(words);
    CHECK(run.status == 2);
    CHECK(run.out.empty());
    CHECK_THAT(run.err, ContainsSubstring(message));
  }
}

TEST_CASE("without MPI, no rank of several pretends to have done its work", "[cli]") {
  // A build with MPI would look for the launcher. `make check-mpi` tests it with a real one.
  if (Ranks::has_mpi()) return;
  for (const std::string rank : {"0", "1"}) {
    RunOptions launched{.environment = {"OMPI_COMM_WORLD_SIZE=2", "OMPI_COMM_WORLD_RANK=" + rank}};
    const RunResult refused = run_polyad({"reproduce"}, launched);
    CHECK(refused.status == 2);
    CHECK_THAT(refused.err, ContainsSubstring("started as 2 ranks, but was built without MPI"));
    launched.environment.emplace_back("POLYAD_MPI=0");
    CHECK(run_polyad({"reproduce"}, launched).status == 0);
  }
}

TEST_CASE("the recipes are listed from anywhere, as JSON alone", "[cli]") {
  const TemporaryFolder elsewhere;
  const RunResult run = run_polyad({"reproduce", "--json"}, {.folder = elsewhere.path()});
  const Json listing = Json::parse(run.out);
  CHECK_FALSE(listing.at("recipes").items().empty());
  for (const Json& recipe : listing.at("recipes").items()) {
    CHECK(path_exists(source_path("data/recipes/" + recipe.at("name").as_string() + ".json")));
  }
  CHECK(elsewhere.names().empty());
}

}  // namespace
}  // namespace polyad::testing
