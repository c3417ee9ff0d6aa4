// Arguments, text and progress, and the conventions that every command shares.
#include "cli/arguments.hpp"
#include "cli/terminal/progress_display.hpp"
#include "cli/terminal/text.hpp"
#include "polyad/json.hpp"
#include "polyad/ranks.hpp"
#include "polyad/runtime.hpp"
#include "support/files.hpp"
#include "support/program.hpp"
#include "support/rejection.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using namespace cli;
using Words = std::vector<std::string>;

Arguments parse(const Words& words) {
  return {words,
          {{"TABLE", "the rows"}, {"MORE", "other rows", Use::optional}},
          {{"--components", "N", "how many", Use::optional, "-k"},
           {"--rate", "R", "how fast"},
           {"--method", "em|moments", "how"},
           {"--set", "A=X,B=Y", "what", Use::repeatable},
           {"--resume", "", "go on"}}};
}

TEST_CASE("flags and operands are read in any order and spelling", "[cli]") {
  const Arguments given = parse({"--set=a=1, b=2", "-k", "3", "-", "--rate", "-2.5e-1", "--resume",
                                 "--set", "c=3", "--method", "EM", "--seed=7", "--", "--json"});
  CHECK(given.text("TABLE") == "-");
  CHECK(given.text("MORE") == "--json");
  CHECK(given.number("--components", 0, 1, 3) == 3);
  CHECK(given.number("--rate", 0.0, -1, 1) == -0.25);
  CHECK(given.texts("--set") == Words{"a=1, b=2", "c=3"});
  CHECK(given.list("--set") == Words{"a=1", "b=2", "c=3"});
  CHECK(given.choice("--method", "moments") == "em");
  CHECK(given.choice("--method", 0, {{"moments", 1}, {"em", 2}}) == 2);
  CHECK(given.seed() == 7);
  CHECK(given.has("--resume"));
  CHECK_FALSE(given.has("--json"));

  const Arguments bare = parse({"t.csv"});
  CHECK(bare.number("--components", 9, 1, 3) == 9);
  CHECK(bare.text("MORE", "none") == "none");
  CHECK(bare.list("--set").empty());
}

TEST_CASE("a wrong call names the flag, and the likely one", "[cli]") {
  CHECK_REJECTS(parse({"t", "--methd", "em"}), "--methd", "did you mean '--method'");
  CHECK_REJECTS(parse({"t", "--zzzzzz"}), "--zzzzzz", "--help");
  CHECK_REJECTS(parse({"t", "--rate"}), "--rate needs a value");
  CHECK_REJECTS(parse({"t", "--rate", "--resume"}), "--rate needs a value");
  CHECK_REJECTS(parse({"t", "--rate="}), "--rate needs a value");
  CHECK_REJECTS(parse({"t", "--resume=no"}), "--resume takes no value");
  CHECK_REJECTS(parse({"t", "-k", "1", "--components", "2"}), "--components is given twice");
  CHECK_REJECTS(parse({}), "missing TABLE");
  CHECK_REJECTS(parse({""}), "TABLE is empty");
  CHECK_REJECTS(parse({"a", "b", "c"}), "unexpected argument 'c'");
  CHECK_REJECTS(Arguments({}, {}, {{"--out", "FILE", "the model", Use::required}}),
                "missing --out");
  CHECK_REJECTS(parse({"t", "--set", "a=1,,b=2"}).list("--set"), "--set", "empty");
  CHECK_REJECTS(parse({"t", "--method", "moment"}).choice("--method", ""), "em, moments",
                "mean 'moments'");
  for (const char* value : {"0", "4", "2.5", "2x", "two", "99999999999999999999"}) {
    CHECK_REJECTS(parse({"t", "-k", value}).number("--components", 0, 1, 3), "-k must", "1 to 3",
                  value);
  }
  for (const char* value : {"nan", "inf", "-1", "0,5", "1e999"}) {
    CHECK_REJECTS(parse({"t", "--rate", value}).number("--rate", 0.0, 0), "--rate", value);
    CHECK_REJECTS(parse({"t", "--rate", value}).positive("--rate", 1), "--rate", value);
  }
}

TEST_CASE("numbers, paragraphs and tables read well", "[cli]") {
  CHECK(fixed(-1130.2639, 2) == "-1130.26");
  CHECK(fixed(-0.001, 1) == "0.0");
  CHECK(fixed(1e300, 2) == "1e+300");
  CHECK(percent(0.8456) == "84.6%");
  CHECK(Words{grouped(999), grouped(-100000), grouped(1234567)} ==
        Words{"999", "-100,000", "1,234,567"});
  CHECK(Words{duration(0.25), duration(9.96), duration(59.7), duration(3725)} ==
        Words{"0.25 s", "10 s", "1 min 00 s", "1 h 02 min"});
  CHECK(wrap("one two three\n\nunbreakable", 7) == Words{"one two", "three", "", "unbreakable"});

  AlignedTable table({"name", "weight", "note"});
  table.add_row({"größe", "-1.5", "a\nb"});
  table.add_row({"x", "100%"});
  CHECK(to_string(table) == "  name   weight  note\n  größe    -1.5  a b\n  x        100%");
}

TEST_CASE("progress in a log is occasional, and counts a resumed run's rate rightly", "[cli]") {
  ProgressDisplay log(0);
  CHECK(log.update({"reading", 0, 10}, 0).empty());
  CHECK(log.update({"reading", 10, 10}, 1).empty());
  CHECK(log.update({"training", 500, 1000}, 1).empty());
  CHECK(log.update({"training", 600, 1000, "loss 3"}, 6) ==
        "training: 600 of 1,000, 20.0/s, 20 s left, loss 3\n");
  CHECK(log.update({"training", 700, 1000}, 9).empty());
  CHECK(log.update({"training", 1000, 1000}, 11) == "training: 1,000 of 1,000, 50.0/s, in 10 s\n");
  CHECK(log.update({"training", 1000, 1000}, 30).empty());
}

TEST_CASE("progress on a terminal is a bar that fits and can be erased", "[cli]") {
  const auto halfway = [](ProgressDisplay& display) {
    display.update({"fitting", 0, 10}, 0);
    return display.update({"fitting", 5, 10}, 1);
  };
  ProgressDisplay wide(80), narrow(20);
  CHECK(halfway(wide) == "\r\033[Kfitting: [##########..........] 5 of 10, 5.0/s, 1.0 s left");
  CHECK(halfway(narrow) == "\r\033[Kfitting: 5 of 10, 5");
  CHECK(wide.clear() == "\r\033[K");
  CHECK(wide.clear().empty());
}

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
