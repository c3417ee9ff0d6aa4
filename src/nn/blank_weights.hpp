// Building a network whose weights are about to be loaded.
#pragma once

namespace polyad {

/// While one lives, the linear and convolution layers that this thread makes get weights of
/// unspecified values. Drawing them would be a quarter of the time that loading a model takes.
class BlankWeights {
 public:
  BlankWeights();
  ~BlankWeights();
  BlankWeights(const BlankWeights&) = delete;
  BlankWeights& operator=(const BlankWeights&) = delete;
};

}  // namespace polyad
