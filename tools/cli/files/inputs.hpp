// The flags that say how to read tables and pictures, and the reports on what was read.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "polyad/images.hpp"
#include "polyad/table.hpp"
#include "polyad/vae.hpp"

namespace polyad::cli {

/// --separator, --decimal, --header, --encoding and the other flags of a TableFormat.
std::vector<Flag> table_format_flags();
TableFormat table_format(const Arguments& arguments);

/// --columns and --ignore, then the above.
std::vector<Flag> table_flags();
TableOptions table_options(const Arguments& arguments);

/// Notes the table's size, the columns used and left out, and whatever was assumed. Given
/// several ranks, these reports are collective, and count the rows of all ranks.
void describe(const Table& table, Console& console, const Ranks& ranks = {});
/// {"source", "format", "rows", "columns", "left_out", "missing_cells", "notes", "warnings"}
Json to_json(const Table& table, const Ranks& ranks = {});

/// --size and --channels. A command that takes them from a model leaves these out.
std::vector<Flag> picture_shape_flags();
/// --crop, --background, --white-level, --skip-corrupt, --no-cache and --image-array.
std::vector<Flag> picture_reading_flags();
/// Both of the above.
std::vector<Flag> picture_flags();
/// From picture_reading_flags() alone.
ImageOptions picture_reading_options(const Arguments& arguments, Console& console);
/// From picture_flags(). Transparent pictures keep their alpha, unless a flag says otherwise.
ImageOptions picture_options(const Arguments& arguments, Console& console);

/// --labels, --name-pattern, --bins and the other flags of labels, then table_format_flags().
std::vector<Flag> label_flags();
/// For `read_labels(arguments.text("--labels"), images, label_options(arguments))`.
LabelOptions label_options(const Arguments& arguments);
/// Whether the options show that the user expects labels, even without --labels.
bool asks_for_labels(const LabelOptions& options);

/// Such as "600 colour pictures of 32x32".
std::string count_and_size(const ImageSet& images, std::int64_t count);
void describe(const ImageSet& images, Console& console, const Ranks& ranks = {});
void describe(const Labels& labels, Console& console);

}  // namespace polyad::cli
