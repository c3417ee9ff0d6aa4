#include "mixture/helpers.hpp"
#include "polyad/images.hpp"
#include "polyad/json.hpp"
#include "support/files.hpp"
#include "support/program.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

using Words = std::vector<std::string>;

// A table of two groups, with an id and a text column, and a place to run `polyad gmm`.
struct Workspace {
  Workspace() {
    Rng rng(1);
    std::string text = "id,name,length,mass\n";
    for (int row = 0; row < 120; ++row) {
      const double shift = row % 3 == 0 ? 8 : 0;
      // One draw a statement, because compilers differ in the order that they evaluate operands.
      const std::string mass = row == 5 ? "NA" : std::to_string(50 + 10 * (rng.normal() - shift));
      const std::string length = std::to_string(shift + rng.normal());
      text +=
          std::to_string(row + 1) + ",n" + std::to_string(row) + "," + length + "," + mass + "\n";
    }
    folder.write("t.csv", text);
  }

  RunResult run(Words words) const {
    words.insert(words.begin(), "gmm");
    words.insert(words.end(), {"--threads", "1"});
    return run_polyad(words, {.folder = folder.path()});
  }
  Json json(Words words) const {
    words.emplace_back("--json");
    const RunResult result = run(words);
    INFO(result.err);
    REQUIRE(result.status == 0);
    return Json::parse(result.out);
  }
  Json fit(const std::string& table, const Words& more = {}) const {
    Words words{"fit", table, "--out", "m", "-k", "2", "--covariance", "full", "--method", "em"};
    words.insert(words.end(), more.begin(), more.end());
    return json(words);
  }

  TemporaryFolder folder;
};

}  // namespace

TEST_CASE("gmm fit chooses, reports and saves, and plot draws", "[cli][mixture]") {
  const Workspace workspace;
  const RunResult text = workspace.run({"fit", "t.csv", "--out", "m"});
  for (const char* words : {"BIC", "spherical", "66.7%", "length", "marginalised out: 1"}) {
    CHECK_THAT(text.out, ContainsSubstring(words));
  }
  CHECK_THAT(text.err, ContainsSubstring("name (text)"));
  CHECK(workspace.json({"plot", "m", "t.csv", "--out", "p.png"}).at("panels").as_strings() ==
        Words{"mixture", "bic"});
  CHECK(read_images(workspace.folder.path("p.png")).width() > 600);
  workspace.json({"plot", "m", "--axes", "mass", "--show", "mixture", "--out", "p.png"});

  const Json report = workspace.fit("t.csv", {"--iterations", "7", "--tolerance", "0"});
  CHECK(report.at("rows").as_integer() == 120);
  CHECK(report.at("columns").as_strings() == Words{"length", "mass"});
  CHECK(report.at("components").as_integer() == 2);
  CHECK(report.at("em_iterations").as_integer() == 7);
  CHECK(report.at("em_seconds").as_number() < report.at("seconds").as_number());
  CHECK(report.at("bic").as_number() ==
        Approx(-2 * report.at("log_likelihood").as_number() + 11 * std::log(120)));
  CHECK(workspace.json({"predict", "m", "t.csv"}).at("log_likelihood").as_number() ==
        Approx(report.at("log_likelihood").as_number()));
}

TEST_CASE("gmm predict matches columns by name, and else by position", "[cli][mixture]") {
  const Workspace workspace;
  workspace.fit("t.csv");
  workspace.folder.write("new.csv", "Mass,note,length\n50,a,0\n-30,=b,8\n900,c,0\n");
  const RunResult result =
      workspace.run({"predict", "m", "new.csv", "--keep", "note", "--probabilities"});
  CHECK(result.out.starts_with(
      "note,cluster,probability,log_density,anomaly,probability_0,probability_1\na,0,1,"));
  const Json named = workspace.json({"predict", "m", "new.csv"}).at("data");
  CHECK(named.at("cluster").dump() == Json(std::vector{0, 1, 0}).dump());
  CHECK(named.at("anomaly").dump() == Json(std::vector{0, 0, 1}).dump());
  CHECK(workspace.json({"predict", "m", "new.csv", "--anomaly-threshold", "5"})
            .at("anomalies")
            .as_integer() == 3);
  workspace.folder.write("gap.csv", "mass,note,length\n50,a,0\n,,\n-30,b,8\n");
  CHECK(workspace.json({"predict", "m", "gap.csv", "--keep", "note"})
            .at("data")
            .at("note")
            .as_strings() == Words{"a", "", "b"});
  write_npy(workspace.folder.path("new.npy"), reals({3, 2}, {0, 50, 8, -30, 0, 900}));
  CHECK(workspace.json({"predict", "m", "new.npy"}).at("data") == named);

  // A column that was left out of a file without names stays left out.
  Rng rng(2);
  write_npy(workspace.folder.path("wide.npy"), randn({50, 3}, rng));
  const double total =
      workspace.fit("wide.npy", {"--ignore", "1"}).at("log_likelihood").as_number();
  CHECK(workspace.json({"predict", "m", "wide.npy"}).at("log_likelihood").as_number() ==
        Approx(total));
}

TEST_CASE("gmm sample writes rows that gmm fit reads back, with weights", "[cli][mixture]") {
  const Workspace workspace;
  const Json first = workspace.fit("t.csv");
  workspace.json({"sample", "m", "--count", "3000", "--out", "s.csv"});
  workspace.json({"sample", "m", "--count", "3000", "--out", "s.npy"});
  CHECK(identical(read_table(workspace.folder.path("s.csv")).to_tensor(),
                  read_table(workspace.folder.path("s.npy")).to_tensor()));
  CHECK(workspace.fit("s.csv").at("weights").items()[0].as_number() ==
        Approx(first.at("weights").items()[0].as_number()).margin(0.03));
  CHECK(workspace.run({"predict", "m", "s.csv", "--keep", "cluster"})
            .out.starts_with("input_cluster,cluster,"));
  const Json smaller =
      workspace.json({"fit", "s.csv", "-k", "1", "--weights", "cluster", "--out", "m"});
  CHECK(smaller.at("means").items()[0].items()[0].as_number() == Approx(8).margin(0.5));
}

TEST_CASE("A wrong gmm call names its fault, and leaves the model alone", "[cli][mixture]") {
  const Workspace workspace;
  workspace.fit("t.csv");
  const std::string model = file_bytes(workspace.folder.path("m"));
  workspace.folder.write("other.csv", "length,weight\n1.5,2.5\n2.5,3\n");
  workspace.folder.write("three.csv", "1.5,2.5,3\n2.5,3,4.5\n");
  workspace.folder.write("w.csv", "1\n2\n");
  const std::pair<Words, const char*> cases[] = {
      {{"fit", "absent.csv", "--out", "m"}, "absent.csv"},
      {{"fit", "t.csv", "--out", "t.csv"}, "t.csv"},
      {{"fit", "t.csv", "--out", "m", "-k", "0"}, "-k"},
      {{"fit", "t.csv", "--out", "m", "-k", "500"}, "only 120 distinct rows"},
      {{"fit", "t.csv", "--out", "m", "--covariance", "ful"}, "full"},
      {{"fit", "t.csv", "--out", "m", "--method", "em", "--order", "3"}, "--order"},
      {{"fit", "t.csv", "--out", "m", "--moments", "debiased"}, "--known-covariance"},
      {{"fit", "t.csv", "--out", "m", "--weights", "w.csv"}, "120 rows"},
      {{"fit", "t.csv", "--out", "m", "--weights", "length"}, "at least 0"},
      {{"predict", "m", "other.csv"}, "'mass'"},
      {{"predict", "m", "three.csv"}, "has 3 columns"},
      {{"predict", "m", "t.csv", "--out", "o.npy"}, "CSV"},
      {{"predict", "t.csv", "t.csv"}, "t.csv"},
      {{"predict", "m", "t.csv", "--out", "m"}, "m"},
      {{"plot", "m", "--out", "p.png", "--show", "bic"}, "no BIC curve"},
      {{"plot", "m", "--out", "p.png", "--axes", "mas"}, "'mass'"},
  };
  for (const auto& [words, expected] : cases) {
    const RunResult result = workspace.run(words);
    CHECK_THAT(result.err, ContainsSubstring(expected));
    CHECK(result.status == 2);
  }
  CHECK(file_bytes(workspace.folder.path("m")) == model);
}

TEST_CASE("reproduce shows that augmentation settles the weights", "[cli][mixture]") {
  const TemporaryFolder folder;
  const RunResult result = run_polyad(
      {"reproduce", "moments-scale", "--out", folder.path(), "--json", "--threads", "1"});
  const Json report = Json::parse(result.out);
  const auto error = [&](int row) {
    return report.at("results").items()[row].at("weight error").as_number();
  };
  CHECK(error(0) > 0.1);
  CHECK(error(1) < 0.03);
  CHECK(error(2) < 0.03);
  CHECK(folder.names() == Words{"plot.png", "result.json", "table.csv"});
}
