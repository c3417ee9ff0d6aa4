// What the commands that use a saved mixture have in common.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "polyad/mixture.hpp"

namespace polyad::cli {

Operand mixture_operand();

/// Reads and describes the operand TABLE, with its columns matched to those of the saved mixture.
TableForMixture read_matching_table(const ModelFile& file, const Arguments& arguments,
                                    Console& console, const std::vector<std::string>& keep = {});

/// How many rows to handle at once. A batch has about a million numbers, which bounds the memory.
std::int64_t batch_rows(const Mixture& mixture);

}  // namespace polyad::cli
