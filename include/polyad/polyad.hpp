// Polyad's engine, models and readers. Each of these headers also works alone.
//
// The helpers for writing a program around them have short names that could clash with your own, so
// include them by name: csv_writer.hpp, files.hpp, inputs.hpp, json.hpp, require.hpp and text.hpp.
#pragma once

#include "polyad/autograd.hpp"
#include "polyad/axes.hpp"
#include "polyad/decompose.hpp"
#include "polyad/error.hpp"
#include "polyad/images.hpp"
#include "polyad/inspect.hpp"
#include "polyad/linalg.hpp"
#include "polyad/mixture.hpp"
#include "polyad/model_file.hpp"
#include "polyad/moments.hpp"
#include "polyad/nn.hpp"
#include "polyad/ops.hpp"
#include "polyad/optim.hpp"
#include "polyad/progress.hpp"
#include "polyad/pytorch.hpp"
#include "polyad/random.hpp"
#include "polyad/ranks.hpp"
#include "polyad/runtime.hpp"
#include "polyad/shape.hpp"
#include "polyad/table.hpp"
#include "polyad/tensor.hpp"
#include "polyad/vae.hpp"
