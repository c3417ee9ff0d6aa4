// Kernels that do a whole layer in a pass or two, for f32 on the CPU.
//
// Each one's plain twin is the op's own composed form, in ops/. That form is the one to read. It
// runs wherever these do not: in f64, on a device, with the reference kernels, and for second
// derivatives. Below, d stands for the gradient of the loss.
#pragma once

#include <cstdint>

#include "backend/descriptors.hpp"

namespace polyad {

/// The softmax of each row of an array [rows, length], or its logarithm.
struct Softmax {
  Index rows;
  Index length;
  bool is_log;
};

struct SoftmaxKernels {
  void (*forward)(const Softmax& job, const float* x, float* y);
  /// dx may be dy.
  void (*backward)(const Softmax& job, const float* y, const float* dy, float* dx);
};

/// Normalises x [samples, pixels, channels] over each sample's pixels and each group of channels.
/// Layer norm has one pixel and one group, and RMS norm does not centre either.
struct SampleNorm {
  Index samples;
  Index pixels;
  Index channels;
  Index groups;
  bool centres;
  double epsilon;
};

/// `moments` is [samples, groups, 2]: each group's mean, and its inverse deviation.
struct NormKernels {
  void (*forward)(const SampleNorm& norm, const float* x, const float* scale, const float* shift,
                  float* moments, float* y);
  void (*backward)(const SampleNorm& norm, const float* x, const float* scale, const float* moments,
                   const float* dy, const NormalizationGradients& out);
};

/// softmax(scale q k' + offsets) v, for each head.
struct Attention {
  Index heads;
  Index queries;
  Index keys;
  Index width;
  Index out;
  bool causal;
  float scale;
  const float* q;                   ///< [heads, queries, width]
  const float* k;                   ///< [heads, keys, width]
  const float* v;                   ///< [heads, keys, out]
  const float* offsets;             ///< [any, keys], or null. A row of -infinity gives zeros.
  const std::int32_t* offset_rows;  ///< [heads, queries]: the row of the offsets for each query.
};

/// Neither pass holds the scores of more than a few queries at a time.
struct AttentionKernels {
  void (*forward)(const Attention& job, float* y);
  void (*backward)(const Attention& job, const float* dy, float* dq, float* dk, float* dv);
};

/// An LSTM, which has four gates, or a GRU, which has three, over all its steps.
struct Unrolled {
  Index steps;
  Index batch;
  Index hidden;
  Index gates;
  const float* weight;       ///< U [hidden, gates * hidden]
  const float* input_bias;   ///< b [gates * hidden]
  const float* hidden_bias;  ///< c [gates * hidden]
  /// [steps, batch, gates * hidden]. The forward pass turns x W into the gates' values.
  float* activations;
  /// [steps + 2, batch, hidden]: the given hidden state, that after each step, and the last cell.
  float* states;
  /// [steps + 1, batch, hidden]: the given cell, and that after each step. For a GRU's steps, it
  /// holds the candidate's part of h U + c instead.
  float* cells;
};

struct UnrolledGradients {
  float* from_inputs;   ///< d(x W + b) [steps, batch, gates * hidden]
  float* from_hiddens;  ///< d(h U + c), likewise. For an LSTM it must be `from_inputs`.
  float* hidden;        ///< Of the given state [batch, hidden].
  float* cell;          ///< Likewise.
};

struct RecurrentKernels {
  void (*forward)(const Unrolled& job);
  void (*backward)(const Unrolled& job, const float* d_states, const UnrolledGradients& out);
};

/// Each is null where the op must use its composed form.
const SoftmaxKernels* softmax_kernels(DType dtype);
const NormKernels* norm_kernels(DType dtype);
const AttentionKernels* attention_kernels(DType dtype);
const RecurrentKernels* recurrent_kernels(DType dtype);

}  // namespace polyad
