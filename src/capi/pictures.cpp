// The C API's sets of labelled pictures. They pass through the same readers as the program's files.
#include <memory>

#include "capi/vae_handle.hpp"
#include "io/labels/label_rows.hpp"
#include "io/tables/column_names.hpp"
#include "loading/images.hpp"
#include "polyad/text.hpp"
#include "vae/model/frame.hpp"

using namespace polyad;
using namespace polyad::capi;

namespace {

ImageOptions for_training(const polyad_picture_options& asked) {
  return {.height = as_count(asked.height, "height"),
          .width = as_count(asked.width, "width"),
          .white_level = as_count(asked.white_level, "white_level"),
          .largest_side = largest_vae_side,
          .keep_alpha = true};
}

// The model records how its training pictures were read.
ImageOptions for_model(const Vae& model, const Shape& given_shape) {
  const VaeOptions& recorded = model.options();
  const Shape shape = model.picture_shape();
  // Pictures that have its size, such as its own samples, have been cropped already.
  const bool fits =
      given_shape.rank() > 2 && given_shape[1] == shape[0] && given_shape[2] == shape[1];
  ImageOptions options{.height = shape[0],
                       .width = shape[1],
                       .crop_height = fits ? 0 : recorded.crop_height,
                       .crop_width = fits ? 0 : recorded.crop_width,
                       .channels = static_cast<int>(shape[2]),
                       .allow_full_range = true};
  read_as_recorded(recorded, options);
  return options;
}

CodedTable table_of(const polyad_picture_options& asked, std::size_t count) {
  const std::span cells = array(asked.cells, asked.column_count, count, "cells");
  CodedTable table{.report = {.source = "the table of labels", .has_names = true}};
  for (const polyad_attribute& column : array(asked.columns, asked.column_count, 1, "columns")) {
    const std::vector<std::string> values = strings_of(column.values, column.value_count, "values");
    const std::span own = cells.subspan(table.columns.size() * count, count);
    table.report.columns.push_back({given(column.name, "name"), true});
    CodedColumn& coded = table.columns.emplace_back();
    for (const std::int32_t index : own) {
      require(index >= any_value && index < std::ssize(values), "a cell of ",
              in_quotes(column.name), " is ", index, ", but that column has ", values.size(),
              " values");
      const std::string text(index == any_value ? "" : trim(values[index]));
      coded.add(text, text.empty());
    }
  }
  complete_names(table.report);
  return table;
}

Labels labels_of(const polyad_picture_options& asked, std::int64_t count) {
  const CodedTable table = table_of(asked, count);
  const std::vector<std::string> names = names_in(table.report);
  LabelOptions options;
  if (asked.model != nullptr) {
    options.model_attributes = asked.model->vae.attributes();
    const std::vector<std::string> known = attribute_names(options.model_attributes);
    for (const std::string& name : names) {
      if (find_name(known, name)) options.attributes.push_back(name);
    }
    require(!options.attributes.empty(), "the labels have the columns ", list_names(names),
            ", but the model's attributes are ", list_names(known));
  } else if (asked.uses_every_column != 0) {
    options.attributes = names;
  }
  return labels_of_rows(table, {all_rows(count)}, options);
}

}  // namespace

polyad_status polyad_pictures_create(const polyad_array* pixels,
                                     const polyad_picture_options* options, polyad_pictures** set) {
  return create(__func__, set, [&] {
    const polyad_picture_options asked = read_options(options);
    const Array values = read_array(pixels, "pixels");
    const ImageOptions reading =
        asked.model != nullptr ? for_model(asked.model->vae, values.shape) : for_training(asked);
    auto made = std::make_unique<polyad_pictures>();
    made->images = images_of_array(values, reading, "the array of pictures");
    if (asked.column_count > 0) made->labels = labels_of(asked, made->images.count());
    made->warnings = as_lines(made->images.warnings) + as_lines(made->labels.warnings);
    return made.release();
  });
}

const char* polyad_pictures_warnings(const polyad_pictures* set) {
  return set == nullptr ? "" : set->warnings.c_str();
}

void polyad_pictures_free(polyad_pictures* set) { delete set; }
