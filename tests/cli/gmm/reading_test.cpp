// A mixture reads new tables as it read the one that it was fitted to, and reads what it writes.
#include <array>
#include <functional>

#include "polyad/files.hpp"
#include "polyad/json.hpp"
#include "polyad/random.hpp"
#include "polyad/require.hpp"
#include "support/files.hpp"
#include "support/program.hpp"
#include "testing.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

using Words = std::vector<std::string>;

/// One Gaussian over two columns. `spell` writes the first one's numbers, which lie near 2.
struct Fitted {
  explicit Fitted(const std::string& header,
                  const std::function<std::string(const std::string&)>& spell,
                  const Words& flags = {}) {
    Rng rng(1);
    std::string text = header + '\n';
    for (int row = 0; row < 40; ++row) {
      const std::string first = spell(join_text(1 + row % 2, '.', 10 + rng.below(90)));
      text += join_text(first, ',', 50 + rng.below(30), '\n');
    }
    folder.write("t.csv", text);
    Words words{"fit", "t.csv", "-k", "1", "--covariance", "diag", "--out", "m"};
    words.insert(words.end(), flags.begin(), flags.end());
    REQUIRE(run(words).status == 0);
  }

  RunResult run(Words words, const std::string& input = "") const {
    words.insert(words.begin(), "gmm");
    words.insert(words.end(), {"--threads", "1", "--quiet"});
    return run_polyad(words, {.input = input, .folder = folder.path()});
  }
  RunResult predict(const std::string& text) const { return run({"predict", "m", "-"}, text); }
  /// Each row's log density.
  Words scores(const std::string& text) const {
    const RunResult result = run({"predict", "m", "-", "--json"}, text);
    INFO(result.err);
    REQUIRE(result.status == 0);
    const Json report = Json::parse(result.out);
    Words found;
    for (const Json& score : report.at("data").at("log_density").items())
      found.push_back(format_number(score.as_number()));
    return found;
  }
  void check_refusal(const std::string& text, const std::string& words) const {
    const RunResult result = predict(text);
    CHECK(result.status == 2);
    CHECK_THAT(result.err, ContainsSubstring(words));
  }

  TemporaryFolder folder;
};

std::string plain(const std::string& number) { return number; }
std::string german(const std::string& number) {
  return '"' + number.substr(0, 1) + ',' + number.substr(2) + '"';
}
std::string in_kilograms(const std::string& number) { return number + " kg"; }
std::string in_percent(const std::string& number) { return number + '%'; }

}  // namespace

TEST_CASE("a model remembers each column's decimal mark", "[cli][mixture]") {
  const Fitted comma("x,y", german), point("x,y", plain);
  const Words expected = point.scores("x,y\n1.95,54\n");
  for (const char* text :
       {"x,y\n\"1,950\",54\n", "Y;X\n54;1,950\n", "1,950\t54\n", "x,y\n1.95,54\n"}) {
    CAPTURE(text);
    CHECK(comma.scores(text) == expected);
  }
  CHECK(point.scores("x;y\n1.950;54\n") == expected);
  CHECK(comma.scores("x;y\n1.950;54\n") == point.scores("x,y\n1950,54\n"));
  comma.check_refusal("x,y\n1.950,54\n", "--decimal");
  point.check_refusal("x;y\n1,950;54\n", "--decimal");
}

TEST_CASE("a model refuses other units than its own", "[cli][mixture]") {
  const Fitted kilograms("x,y", in_kilograms), percent("x,y", in_percent), bare("x,y", plain);
  CHECK(kilograms.scores("x,y\n2 kg,54\n") == bare.scores("x,y\n2,54\n"));
  kilograms.check_refusal("x,y\n2 lb,54\n", "'lb'");
  kilograms.check_refusal("x,y\n(lb),\n2,54\n3,55\n", "'lb'");
  kilograms.check_refusal("2 lb,54\n", "'lb'");
  percent.check_refusal("x,y\n2,54\n", "'%'");
  bare.check_refusal("x,y\n2%,54\n", "'%'");
  CHECK(percent.scores("x,y\n0,54\nNA,55\n").size() == 2);
  const RunResult assumed = kilograms.predict("x,y\n2,54\n");
  CHECK(assumed.status == 0);
  CHECK_THAT(assumed.err, ContainsSubstring("same unit"));
}

TEST_CASE("a model remembers the spellings of a missing value", "[cli][mixture]") {
  const Fitted model("x,y", plain, {"--missing", "-999,n.d."});
  CHECK(model.scores("x,y\n-999,54\nn.d.,55\n") == model.scores("x,y\n,54\n,55\n"));
  const std::array row{-999.0, 54.0};
  model.check_refusal(
      npy_header("<f8", {1, 2}) + std::string(as_text(std::span<const double>(row))),
      "make it NaN");
}

TEST_CASE("predict writes one row for each, empty ones included", "[cli][mixture]") {
  const Fitted model("x,y", plain);
  const std::string full = model.scores("x,y\n2,54\n").at(0), empty = "0";
  CHECK(model.scores("x,y\n2,54\n,\n,\n") == Words{full, empty, empty});
  CHECK(model.scores("x,y\n-,-\n2,54\n\n") == Words{empty, full});
  CHECK(model.scores(",\n2,54\n") == Words{empty, full});
  CHECK(model.scores("x,y\n,\n") == Words{empty});
  CHECK(model.scores("name,x,y\n#0 Main St,2,54\nNA,,\n") == Words{full, empty});

  const RunResult kept = model.run({"predict", "m", "-", "--keep", "ID,note", "--json"},
                                   "id,x,y,note\n007,2,54,\"a, \"\"b\"\"\"\n,,,\n#2,2,54,1e3\n");
  const Json data = Json::parse(kept.out).at("data");
  CHECK(data.at("id").as_strings() == Words{"007", "", "#2"});
  CHECK(data.at("note").as_strings() == Words{"a, \"b\"", "", "1e3"});
}

TEST_CASE("a name that is a number is never taken for a position or for data", "[cli][mixture]") {
  const Fitted model("2,450", plain, {"--header", "yes"});
  CHECK(model.scores("450,2\n54,2\n") == model.scores("2,450\n2,54\n"));
  CHECK(model.scores("2,450\n2,54\n").size() == 1);
  const Fitted half_named("2,y", plain, {"--header", "yes"});
  half_named.check_refusal("y,z\n54,2\n", "no column '2'");
}

TEST_CASE("a model reads its own samples", "[cli][mixture]") {
  const auto check = [](const std::string& header, std::string (*spell)(const std::string&),
                        const Words& flags) {
    CAPTURE(header, spell("1.5"));
    const Fitted model(header, spell, flags);
    model.run({"sample", "m", "--count", "3", "--out", "s.csv"});
    model.run({"sample", "m", "--count", "3", "--out", "s.npy"});
    CHECK(model.scores(file_bytes(model.folder.path("s.csv"))) ==
          model.scores(file_bytes(model.folder.path("s.npy"))));
  };
  for (const auto spell : {german, in_kilograms, in_percent}) check("-log10p,+y", spell, {});
  check("450,550", plain, {"--header", "yes"});
  check("1.5,60", plain, {});
  check("id,cluster", plain, {"--columns", "id,cluster"});
}

TEST_CASE("--quiet keeps a warning about the table", "[cli][mixture]") {
  const Fitted model("x,y", plain);
  const RunResult result = model.run({"fit", "-", "-k", "1", "--out", "m"},
                                     file_bytes(model.folder.path("t.csv")) + "-999,60\n");
  CHECK_THAT(result.err, ContainsSubstring("line 42, column 'x': -999"));
  CHECK_THAT(result.err, ContainsSubstring("--missing -999"));
}
