// Running under ulimit.
#include "core/pool.hpp"
#include "polyad/random.hpp"
#include "support/files.hpp"
#include "support/program.hpp"
#include "support/public_data.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

TEST_CASE("A limit on memory gives the same model, or a message", "[cli]") {
#ifdef POLYAD_ADDRESS_SANITIZER
  mark_skipped("AddressSanitizer reserves terabytes");
#else
  // Full covariances of this size reach OpenBLAS's products as well as its solvers.
  std::string text;
  Rng rng(1);
  for (int cell = 1; cell <= 400 * 130; ++cell) {
    text += std::to_string(rng.normal()) + (cell % 130 == 0 ? '\n' : ',');
  }
  const TemporaryFolder folder;
  const std::string table = folder.write("rows.csv", text);
  int runs = 0;
  // OpenBLAS maps a buffer for each of OMP_NUM_THREADS as it loads. -t ends a run that hangs.
  const auto model_under = [&](const std::string& limit, const std::string& buffers) {
    const std::string model = folder.path(std::to_string(++runs) + ".safetensors");
    const RunResult run = run_polyad(
        {"gmm", "fit", table, "-k", "2", "--covariance", "full", "--method", "em", "--iterations",
         "2", "--threads", "2", "--out", model},
        {.environment = {"OMP_NUM_THREADS=" + buffers},
         .launcher = {"sh", "-c", "ulimit -t 60 && " + limit + " && exec \"$@\"", "sh"}});
    if (run.status == 0) return file_bytes(model);
    CHECK(run.status == 1);
    CHECK_THAT(run.err, ContainsSubstring("out of memory"));
    return std::string();
  };
  const std::string unlimited = model_under("true", "2");
  REQUIRE_FALSE(unlimited.empty());
  for (const char* roomy : {"ulimit -v 1000000000", "ulimit -d 1000000000", "ulimit -v 800000"}) {
    INFO(roomy);
    CHECK((model_under(roomy, "2") == unlimited));
  }
  CHECK((model_under("ulimit -v 800000", "1") == unlimited));
  // These leave no room for one more buffer.
  for (const std::string& model :
       {model_under("ulimit -d 360000", "2"), model_under("ulimit -d 230000", "1")}) {
    CHECK((model.empty() || model == unlimited));
  }
#endif
}

}  // namespace
}  // namespace polyad::testing
