#include "cli/arguments.hpp"

#include "polyad/error.hpp"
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

}  // namespace
}  // namespace polyad::testing
