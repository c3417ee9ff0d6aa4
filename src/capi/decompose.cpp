// The C API's CP and Tucker decompositions.
#include "polyad/decompose.hpp"

#include <cstring>

#include "autograd/state.hpp"
#include "capi/boundary.hpp"

using namespace polyad;
using namespace polyad::capi;

namespace {

Tensor tensor_of(const polyad_array* x) {
  const Array values = read_array(x, "x");
  require(values.type.kind == 'f' && !values.fortran_order,
          "the tensor must be \"f4\" or \"f8\", and not column-major");
  return borrowed_tensor(values.shape, values.type.size == 4 ? DType::f32 : DType::f64,
                         values.data.view.data());
}

template <class Options>
Options with_stopping(Options options, const polyad_decompose_options& asked) {
  if (asked.iterations != 0)
    options.iterations = static_cast<int>(as_count(asked.iterations, "iterations"));
  options.tolerance = asked.tolerance;
  options.progress = progress_of(asked.progress, asked.context);
  return options;
}

// The caller's memory, which is checked before the work begins.
class Results {
 public:
  Results(void* first, const char* name, void* const* factors, int axes,
          polyad_decompose_report* report)
      : first_(given(first, name)), factors_(array(factors, axes, 1, "factors")), report_(report) {
    for (void* const factor : factors_) given(factor, "factors[axis]");
    if (report != nullptr) struct_size(report, "report");
  }

  // A decomposition has its weights or its core, then the factors, and then a report.
  template <class Decomposition>
  void write(const Decomposition& found) const {
    const auto& [first, factors, report] = found;
    copy(first, first_);
    for (std::size_t axis = 0; axis < factors_.size(); ++axis) copy(factors[axis], factors_[axis]);
    if (report_ == nullptr) return;
    write_struct({.error = report.error,
                  .iterations = report.iterations,
                  .converged = report.converged ? 1 : 0},
                 report_, "report");
  }

 private:
  static void copy(const Tensor& from, void* to) {
    std::memcpy(to, raw_on(nullptr, from), from.size() * byte_size(from.dtype()));
  }

  void* first_;
  std::span<void* const> factors_;
  polyad_decompose_report* report_;
};

}  // namespace

polyad_status polyad_cp_decompose(const polyad_array* x, size_t rank,
                                  const polyad_decompose_options* options, void* weights,
                                  void* const* factors, polyad_decompose_report* report) {
  return guarded(__func__, [&] {
    const Tensor values = tensor_of(x);
    const polyad_decompose_options asked = read_options(options);
    const Results results(weights, "weights", factors, values.rank(), report);
    const CpOptions own{
        .non_negative = asked.non_negative != 0, .ridge = asked.ridge, .seed = asked.seed};
    const auto decompose = asked.symmetric != 0 ? symmetric_cp_decompose : cp_decompose;
    results.write(decompose(values, as_count(rank, "rank"), with_stopping(own, asked)));
  });
}

polyad_status polyad_tucker_decompose(const polyad_array* x, const size_t* ranks,
                                      const polyad_decompose_options* options, void* core,
                                      void* const* factors, polyad_decompose_report* report) {
  return guarded(__func__, [&] {
    const Tensor values = tensor_of(x);
    const polyad_decompose_options asked = read_options(options);
    require(asked.ridge == 0 && asked.non_negative == 0 && asked.symmetric == 0,
            "`ridge`, `non_negative` and `symmetric` are for CP alone");
    const Results results(core, "core", factors, values.rank(), report);
    results.write(tucker_decompose(values, shape_of(ranks, values.rank(), "ranks"),
                                   with_stopping(TuckerOptions(), asked)));
  });
}
