// What a polyad_mixture points to.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "capi/boundary.hpp"
#include "polyad/mixture.hpp"

namespace polyad::capi {

static_assert(static_cast<int>(Covariance::full) + 1 == POLYAD_COVARIANCE_FULL &&
              static_cast<int>(Covariance::tied) + 1 == POLYAD_COVARIANCE_TIED &&
              static_cast<int>(Covariance::diagonal) + 1 == POLYAD_COVARIANCE_DIAGONAL &&
              static_cast<int>(Covariance::spherical) + 1 == POLYAD_COVARIANCE_SPHERICAL &&
              static_cast<int>(Covariance::factor) + 1 == POLYAD_COVARIANCE_FACTOR);

inline Array read_rows(const polyad_array* rows) {
  Array values = read_array(rows, "rows");
  require(values.shape.rank() == 2, "the rows must be [count, columns], not ", values.shape);
  return values;
}

}  // namespace polyad::capi

struct polyad_mixture {
  explicit polyad_mixture(polyad::ModelFile contents, std::string fit_notes = "")
      : file(std::move(contents)),
        mixture(polyad::load_mixture(file)),
        family(mixture.family()),
        names(polyad::capi::c_strings(mixture.columns())),
        notes(std::move(fit_notes)) {
    // The file may have come with f32 values, or with weights that do not sum to 1.
    file.tensors["weights"] = mixture.weights();
    file.tensors["means"] = mixture.means();
    file.tensors["covariances"] = mixture.covariances();
    for (const auto& [origin, width, reach] : family.transforms)
      transforms.insert(transforms.end(), {origin, width, reach});
  }

  polyad::ModelFile file;  ///< Kept whole, so that saving it again loses none of its metadata.
  polyad::Mixture mixture;
  polyad::MixtureFamily family;
  std::vector<double> transforms;
  std::vector<const char*> names;
  std::string notes;
};
