// The whole of Polyad's API. Each of these headers also works alone.
#pragma once

#include "polyad/autograd.hpp"
#include "polyad/error.hpp"
#include "polyad/images.hpp"
#include "polyad/mixture.hpp"
#include "polyad/model_file.hpp"
#include "polyad/moments.hpp"
#include "polyad/nn.hpp"
#include "polyad/ops.hpp"
#include "polyad/optim.hpp"
#include "polyad/progress.hpp"
#include "polyad/random.hpp"
#include "polyad/runtime.hpp"
#include "polyad/shape.hpp"
#include "polyad/table.hpp"
#include "polyad/tensor.hpp"
#include "polyad/vae.hpp"
