// Reading the models and the labelled pictures that commands are given.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "experiments/vae/datasets.hpp"
#include "polyad/csv_writer.hpp"
#include "polyad/vae.hpp"

namespace polyad::cli {

Operand model_operand();
Operand images_operand();

/// Claims the PNG or NPY file that --out names. A picture may not join those in the folder
/// `pictures`, where the next run would read it.
void claim_named_output(const std::string& path, const std::string& pictures);

/// Whether the path is, or would be, somewhere in that folder.
bool lies_within(const std::string& path, const std::string& folder);

/// Reads both, and says what it found.
LabelledImages read_labelled(const std::string& pictures, const ImageOptions& reading,
                             const std::string& labels, const LabelOptions& labelling,
                             Console& console);

/// Warns if it is a checkpoint.
Vae open_model(const Arguments& arguments, Console& console);

std::vector<Flag> model_input_flags();
/// The pictures are scaled, cropped and converted as the model's training pictures were. There
/// may be no labels, unless some were named. The two names are those of operands or flags.
/// Codes from `vae embed` that lie nearby are not labels, nor is the file `codes`.
LabelledImages read_for_model(const Vae& model, std::string_view pictures, std::string_view labels,
                              const Arguments& arguments, Console& console,
                              const std::string& codes = "");

/// A copy of these pictures with their labels.
LabelledImages take_labelled(const LabelledImages& set, std::span<const std::int64_t> rows);

void write_labels(const Vae& model, const Combination& values, CsvWriter& csv);

}  // namespace polyad::cli
