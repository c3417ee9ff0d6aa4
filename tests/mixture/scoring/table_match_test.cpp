// What a saved mixture remembers of its table, through the public API.
#include "polyad/mixture.hpp"
#include "polyad/require.hpp"
#include "support/files.hpp"
#include "support/rejection.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using Names = std::vector<std::string>;

// Fits one or two Gaussians to the table, and returns the saved file.
ModelFile saved_fit(const TemporaryFolder& folder, const Table& table) {
  MixtureFit fit = fit_mixture(
      table,
      {.most_components = 2, .covariances = {Covariance::diagonal}, .method = FitMethod::em});
  record_mixture_columns(fit, table);
  save_mixture(folder.path("model"), fit);
  const ModelFile file = read_model_file(folder.path("model"));
  const std::vector<MixtureCandidate> candidates = load_mixture_candidates(file);
  REQUIRE(candidates.size() == fit.candidates.size());
  CHECK(candidates.at(0).bic == fit.candidates.at(0).bic);
  return file;
}

TEST_CASE("a saved mixture finds its columns by name, and keeps others as text", "[mixture]") {
  const TemporaryFolder folder;
  std::string text = "mass,length\n";
  for (int i = 0; i < 30; ++i) text += join_text(i % 7 + 0.5, " kg,", i % 11 + 0.25, '\n');
  const ModelFile file = saved_fit(folder, read_table(folder.write("fit.csv", text)));
  CHECK(load_mixture_notation(file).columns.at(0).unit == "kg");

  const std::string path = folder.write("new.csv", "length,Name,mass\n1.5,x,2 kg\n3.5,y,4 kg\n");
  const TableForMixture read = read_table_for_mixture(file, path, {}, {"name"});
  CHECK(read.table.to_tensor().to_vector() == std::vector<double>{2, 1.5, 4, 3.5});
  CHECK(read.kept_names == Names{"Name"});
  CHECK(read.next_kept_cell() == "x");
  CHECK(read.next_kept_cell() == "y");
  CHECK_REJECTS(read.next_kept_cell(), "all the kept cells");

  const std::string grams = folder.write("grams.csv", "mass,length\n2 g,1.5\n4 g,3.5\n");
  CHECK_REJECTS(read_table_for_mixture(file, grams), "'g'", "'kg'");
  CHECK_REJECTS(read_table_for_mixture(ModelFile::of_kind("vae"), path), "vae");
  ModelFile damaged = file;
  damaged.metadata["columns"] = R"(["mass"])";
  CHECK_REJECTS(read_table_for_mixture(damaged, path), "damaged");
}

TEST_CASE("a saved mixture remembers which columns without names it used", "[mixture]") {
  const TemporaryFolder folder;
  std::string text;
  for (int i = 0; i < 30; ++i)
    text += join_text(i % 7 + 0.5, ',', i % 5 + 0.1, ',', i % 11 + 0.25, '\n');
  const std::string path = folder.write("fit.csv", text);
  const ModelFile file = saved_fit(folder, read_table(path, {.ignore = {"2"}}));
  CHECK(read_table_for_mixture(file, path).table.names() == Names{"column_1", "column_3"});
}

}  // namespace
}  // namespace polyad::testing
