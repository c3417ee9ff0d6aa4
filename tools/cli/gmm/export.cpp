// polyad gmm export
#include <cmath>
#include <filesystem>

#include "cli/files/outputs.hpp"
#include "cli/gmm/inputs.hpp"
#include "cli/gmm/report.hpp"
#include "export/c_source.hpp"
#include "export/scoring_tables.hpp"
#include "polyad/files.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

// A log density that is off by this much makes a density wrong by a thousandth.
constexpr double most_rounding_error = 1e-3;

DType chosen_type(const Mixture& mixture, const Arguments& arguments, Console& console) {
  const std::string asked = arguments.choice("--type", "auto");
  if (asked == "double") return DType::f64;
  const double error = float_rounding_error(mixture);
  if (error <= most_rounding_error) return DType::f32;
  const std::string problem =
      std::isinf(error)
          ? "this mixture's numbers lie beyond the range of float"
          : join_text("rounding a row to float moves its log density by about ", fixed(error, 3),
                      ", as the values are large beside their spread");
  if (asked == "auto") {
    console.warn("the code uses double, because ", problem);
    return DType::f64;
  }
  require(std::isfinite(error), problem, "; use --type double");
  console.warn(problem, "; --type double avoids that");
  return DType::f32;
}

Json export_mixture(const Arguments& arguments, Console& console) {
  const std::string source = arguments.text("--out");
  require(source.ends_with(".c"), "--out must end in .c, but is ", in_quotes(source));
  const std::string header = source.substr(0, source.size() - 1) + 'h';
  const std::string stem = std::filesystem::path(source).stem();
  const std::string function = c_prefix(stem) + "_score";
  const Mixture mixture = load_mixture(arguments.text("MODEL"));
  const DType dtype = chosen_type(mixture, arguments, console);
  const std::vector<std::string> columns = column_names(mixture);
  const CSource code = export_to_c(mixture, columns, stem, dtype);

  // People edit source files. So one without a mark is replaced only if nothing would change.
  outputs().claim_marked(source, [&](std::string_view bytes) { return bytes == code.source; });
  outputs().claim_marked(header, [&](std::string_view bytes) { return bytes == code.header; });
  FileBatch files;
  outputs().marks().add(files.add(source, code.source), source, code.source);
  outputs().marks().add(files.add(header, code.header), header, code.header);
  files.commit();

  const char* const type = dtype == DType::f32 ? "float" : "double";
  console.print("Wrote ", source, " and ", header, ": ", function, "() scores a row of ",
                columns.size(), ' ', type, columns.size() == 1 ? "" : "s");
  return Json::object({{"source", source},
                       {"header", header},
                       {"function", function},
                       {"type", type},
                       {"columns", columns}});
}

const Registration export_command({
    .name = "gmm export",
    .summary = "Write C99 code that scores a row, and needs only <math.h>",
    .operands = {mixture_operand()},
    .flags = {{"--out", "NAME.c", "the source to write; NAME.h goes beside it", Use::required},
              {"--type", "auto|float|double",
               "the type of its numbers (default: float, unless that is too coarse)"}},
    .details =
        "NAME_score() gives a row's cluster, log density and anomaly, as 'gmm predict' does. "
        "It uses no heap and no global state.",
    .examples = {"polyad gmm export m.safetensors --out mixture.c"},
    .run = export_mixture,
    .position = 6,
});

}  // namespace
}  // namespace polyad::cli
