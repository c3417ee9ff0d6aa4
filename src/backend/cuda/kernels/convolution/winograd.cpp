// Convolution by Winograd's method. cpu/simd/convolution/winograd.cpp has the formulas.
//
// Beside im2col, it needs fewer multiplications, and less scratch memory passes through the GPU.
#include <cstdlib>  //TUNE

#include "backend/backend.hpp"
#include "backend/cuda/kernels/convolution/method.hpp"
#include "backend/cuda/kernels/convolution/winograd_transforms.hpp"
#include "polyad/runtime.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

// A block of samples, with room for the points of its image and of its output.
template <class Scheme>
struct Samples {
  Tiling<Scheme> t;
  Index image_start, output_start;
  float *of_image, *of_output;
};

template <class Scheme, class Visit>
void for_each_block(const Window& w, const Visit& visit) {
  const Tiling<Scheme> whole{w};
  const Index rows = whole.points * whole.down * whole.across;
  const Index block =
      samples_per_block(w, rows * std::max(whole.depth, w.features) * Index{sizeof(float)});
  const Scratch<float> of_image(block * rows * whole.depth), of_output(block * rows * w.features);
  for (Index first = 0; first < w.batch; first += block) {
    Window part = w;
    part.batch = std::min(block, w.batch - first);
    visit(Samples<Scheme>{{part},
                          first * w.y.image * w.x.image * w.channels,
                          first * w.y.output * w.x.output * w.features,
                          of_image.data(),
                          of_output.data()});
  }
}

// U = G g G'
template <class Scheme>
class WeightPoints : public Scratch<float> {
 public:
  WeightPoints(const Tiling<Scheme>& t, const void* weight)
      : Scratch(t.points * t.depth * t.w.features) {
    launch(t.depth * t.w.features, WeightToPoints<Scheme>{t, weight, data()});
  }
};

// c = a b for `count` dense matrices of each.
void multiply(Index count, Index rows, Index columns, Index depth, const float* a,
              bool a_transposed, const float* b, bool b_transposed, float* c) {
  device_backend().gemm({DType::f32,
                         rows,
                         columns,
                         depth,
                         {a, a_transposed ? rows : depth, a_transposed},
                         {b, b_transposed ? depth : columns, b_transposed},
                         c,
                         columns},
                        {count, rows * depth, depth * columns, rows * columns});
}

template <class Scheme>
void forward(const Window& w, const void* image, const void* weight, const Epilogue& epilogue,
             void* output) {
  const WeightPoints<Scheme> u({w}, weight);
  for_each_block<Scheme>(w, [&](const Samples<Scheme>& block) {
    const auto& [t, image_start, output_start, v, m] = block;
    launch(t.tiles * t.depth, ImageToPoints<Scheme>{t, In<float>(image) + image_start, v});
    multiply(t.points, t.tiles, w.features, t.depth, v, false, u.data(), false, m);
    launch(t.tiles * w.features,
           PointsToOutput<Scheme>{t, m, Ending(epilogue), Out<float>(output) + output_start});
  });
}

template <class Scheme>
void adjoint(const Window& w, const void* output, const void* weight, const Epilogue& epilogue,
             void* image) {
  const WeightPoints<Scheme> u({w}, weight);
  for_each_block<Scheme>(w, [&](const Samples<Scheme>& block) {
    const auto& [t, image_start, output_start, m, z] = block;
    launch(t.tiles * w.features, OutputToPoints<Scheme>{t, In<float>(output) + output_start, z});
    multiply(t.points, t.tiles, t.depth, w.features, z, false, u.data(), true, m);
    launch(t.w.batch * (t.down + 1) * (t.across + 1) * t.depth,
           PointsToImage<Scheme>{t, m, Ending(epilogue), Out<float>(image) + image_start});
  });
}

template <class Scheme>
void weight_gradient(const Window& w, const void* image, const void* output, void* weight) {
  for_each_block<Scheme>(w, [&](const Samples<Scheme>& block) {
    const auto& [t, image_start, output_start, v, z] = block;
    const Index size = t.depth * w.features, runs = runs_for(t.tiles, t.points * size);
    const Scratch<float> m(t.points * runs * size);
    launch(t.tiles * t.depth, ImageToPoints<Scheme>{t, In<float>(image) + image_start, v});
    launch(t.tiles * w.features, OutputToPoints<Scheme>{t, In<float>(output) + output_start, z});
    multiply(t.points * runs, t.depth, w.features, t.tiles / runs, v, true, z, false, m.data());
    launch(size, PointsToWeight<Scheme>{t, m.data(), runs, weight, image_start > 0});
  });
}

template <class Scheme>
const ConvolutionMethod* method_if_suited(const Window& w) {
  static constexpr ConvolutionMethod method{forward<Scheme>, adjoint<Scheme>,
                                            weight_gradient<Scheme>};
  const Tiling<Scheme> t{w};
  // It takes more launches than im2col, which only a large convolution makes up for.
  const Index products =
      w.batch * w.y.output * w.x.output * w.y.kernel * w.x.kernel * w.channels * w.features;
  static const char* knob = std::getenv("WINO");                             // TUNE
  if (knob) device().least_winograd_products = Index{1} << std::atoi(knob);  // TUNE
  const bool pays = products >= device().least_winograd_products && t.tiles >= 24 &&
                    std::min(w.channels, w.features) >= 8;
  const Index largest =
      std::max((w.y.image + 2 * w.y.padding + 16) * (w.x.image + 2 * w.x.padding + 16) *
                   std::max(w.channels, w.features),
               t.points * t.depth * w.features);
  return winograd::saves_work<Scheme>(w) && pays && largest <= INT32_MAX ? &method : nullptr;
}

}  // namespace

const ConvolutionMethod* winograd_method(const Window& window) {
  return window.y.stride == 2 ? method_if_suited<winograd::Stride2Scheme>(window)
                              : method_if_suited<winograd::Stride1Scheme>(window);
}

}  // namespace polyad::POLYAD_INSTANCE
