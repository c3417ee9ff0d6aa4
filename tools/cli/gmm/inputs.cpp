#include "cli/gmm/inputs.hpp"

#include <algorithm>

#include "cli/files/inputs.hpp"

namespace polyad::cli {

Operand mixture_operand() { return {"MODEL", "a file from 'polyad gmm fit'"}; }

TableForMixture read_matching_table(const ModelFile& file, const Arguments& arguments,
                                    Console& console, const std::vector<std::string>& keep) {
  TableOptions options = table_options(arguments);
  // Dropping an empty row would put the output's rows out of step with the table's.
  options.format.keep_empty_rows = true;
  TableForMixture matched = read_table_for_mixture(file, arguments.text("TABLE"), options, keep);
  describe(matched.table, console);
  return matched;
}

std::int64_t batch_rows(const Mixture& mixture) {
  return std::max<std::int64_t>(1, (1 << 20) / (mixture.dimensions() + mixture.components()));
}

}  // namespace polyad::cli
