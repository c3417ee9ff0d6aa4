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
  CHECK(workspace.json({"fit", "t.csv", "-k", "2", "--out", "m"}).at("clusters").as_integer() == 2);
  CHECK(workspace.json({"plot", "m", "--out", "p.png"}).at("panels").as_strings() ==
        Words{"mixture"});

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
      "note,cluster,probability,log_density,anomaly,probability_0,probability_1,component,"
      "anomaly_score,tail_probability\na,0,1,"));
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

TEST_CASE("gmm predict explains anomalies, and replaces its own output", "[cli][mixture]") {
  const Workspace workspace;
  workspace.fit("t.csv");
  workspace.folder.write("new.csv", "length,mass\n0,50\n0,900\n-40,50\n90,900\n");
  CHECK(workspace.json({"predict", "m", "new.csv", "--explain"})
            .at("data")
            .at("strange_columns")
            .as_strings() == Words{"", "mass", "length", "mass; length"});
  CHECK(workspace.json({"predict", "m", "t.csv", "--anomaly-share", "0.5"})
            .at("anomalies")
            .as_number() == Approx(60).margin(10));
  // A copy has no mark, and is known by its columns.
  workspace.folder.write(
      "copy.csv", workspace.run({"predict", "m", "new.csv", "--explain", "--probabilities"}).out);
  CHECK(workspace.run({"predict", "m", "new.csv", "--out", "copy.csv"}).status == 0);
}

TEST_CASE("gmm impute fills gaps and absent columns, and copies the rest", "[cli][mixture]") {
  const Workspace workspace;
  workspace.fit("t.csv");
  workspace.folder.write("new.csv", "mass;note;Length\n;=a;8,25\n50,5;b, c;NA\n9;-1,5;1\n");
  const Json report = workspace.json({"impute", "m", "new.csv", "--deviations"});
  const Json& data = report.at("data");
  CHECK(report.at("filled_cells").as_integer() == 2);
  CHECK(data.keys() == Words{"mass", "note", "Length", "Length_deviation", "mass_deviation"});
  CHECK(data.at("note").as_strings() == Words{"=a", "b, c", "-1.5"});
  CHECK(data.at("mass").items()[0].as_number() == Approx(-30).margin(5));
  CHECK(data.at("mass").items()[1].as_number() == 50.5);
  CHECK(data.at("mass_deviation").items()[0].as_number() == Approx(10).margin(3));
  CHECK(data.at("Length").items()[1].as_number() == Approx(0).margin(0.5));

  workspace.folder.write("lengths.csv", "length\n0\n8\n");
  for (const char* out : {"filled.npy", "filled.csv", "filled.csv"}) {
    CHECK(workspace.json({"impute", "m", "lengths.csv", "--out", out})
              .at("absent_columns")
              .as_strings() == Words{"mass"});
    const Tensor filled = read_table(workspace.folder.path(out)).to_tensor();
    CHECK(max(abs(filled - reals({2, 2}, {0, 50, 8, -30}))).item() < 5);
  }
  const auto drawn = [&](const char* seed) {
    return workspace.run({"impute", "m", "lengths.csv", "--draw", "--seed", seed}).out;
  };
  CHECK(drawn("1") == drawn("1"));
  CHECK(drawn("1") != drawn("2"));
  // The user's own table has the very form of a filled one.
  const std::string before = file_bytes(workspace.folder.path("t.csv"));
  CHECK(workspace.run({"impute", "m", "lengths.csv", "--out", "t.csv"}).status == 2);
  CHECK(file_bytes(workspace.folder.path("t.csv")) == before);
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
      {{"fit", "t.csv", "--out", "m", "--rank", "2"}, "from 1 to 1"},
      {{"fit", "t.csv", "--out", "m", "--rank", "1", "--covariance", "full"}, "factor"},
      {{"impute", "m", "w.csv"}, "has 1 columns"},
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
