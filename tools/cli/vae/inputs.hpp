// Reading the models and the labelled pictures that commands are given.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "experiments/vae/labelled_images.hpp"
#include "polyad/csv_writer.hpp"
#include "polyad/vae.hpp"

namespace polyad::cli {

Operand model_operand();
Operand images_operand();

/// Claims the PNG or NPY file that --out names. A PNG file must not lie in the folder
/// `pictures`, where the next run would read it as one of them.
void claim_named_output(const std::string& path, const std::string& pictures);

/// Whether the path is, or would be, somewhere in that folder.
bool lies_within(const std::string& path, const std::string& folder);

/// Reads pictures and their labels, and notes what it found.
LabelledImages read_labelled(const std::string& pictures, const ImageOptions& reading,
                             const std::string& labels, const LabelOptions& labelling,
                             Console& console);

/// Loads the operand MODEL, with a warning if it is a checkpoint.
Vae open_model(const Arguments& arguments, Console& console);

std::vector<Flag> model_input_flags();
/// Reads pictures, and scales, crops and converts them as the model's training pictures were.
/// `pictures` and `labels` name the operands or flags that give the paths. Labels are optional
/// unless the user has named some. A file that lies where labels are looked for is not used if
/// `vae embed` wrote it, or if it is the path `codes`.
LabelledImages read_for_model(const Vae& model, std::string_view pictures, std::string_view labels,
                              const Arguments& arguments, Console& console,
                              const std::string& codes = "");

/// Adds the values' names to the current row.
void write_labels(const Vae& model, const Combination& values, CsvWriter& csv);

}  // namespace polyad::cli
