// Attention, for a block of one head's queries at a time. The block's weights stay in cache, and
// the backward pass computes them again. With ' for the transpose:
//
//   p = softmax(scale q k' + offsets)      dv += p' dy       ds = the softmax's gradient of dy v'
//   y = p v                                dq = scale ds k   dk += scale ds' q
#include "backend/cpu/simd/fused/softmax.hpp"
#include "backend/cpu/simd/gemm.hpp"
#include "backend/fused_kernels.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// Small blocks skip more of what a causal mask hides, and large ones gather the keys less often.
Index block_rows(const Attention& job) { return job.causal && job.keys <= 256 ? 32 : 96; }

Index score_step(const Attention& job) { return padded_step(job.keys); }

struct Block {
  Index first;  // The first query, counted over all heads.
  Index top;    // The same within its head.
  Index rows;
  Index first_key;  // Counted over all heads.
  Index keys;       // Those that some query of the block may see.

  Block(const Attention& job, Index head, Index number)
      : first(head * job.queries + number * block_rows(job)),
        top(number * block_rows(job)),
        rows(smaller(block_rows(job), job.queries - top)),
        first_key(head * job.keys),
        keys(job.causal ? smaller(top + rows, job.keys) : job.keys) {}
};

// scores [rows, keys] = left [rows, width] right [keys, width]'
void multiply_rows(const Attention& job, const Block& block, Index tasks, Index width,
                   const float* left, const float* right, float* scores) {
  multiply_in_task(tasks, {DType::f32,
                           block.rows,
                           block.keys,
                           width,
                           {left + block.first * width, width},
                           {right + block.first_key * width, width, true},
                           scores,
                           score_step(job)});
}

// out [rows, width] = scores [rows, keys] values [keys, width]
void mix_for_queries(const Attention& job, const Block& block, Index tasks, Index width,
                     const float* scores, const float* values, float* out) {
  multiply_in_task(tasks, {DType::f32,
                           block.rows,
                           width,
                           block.keys,
                           {scores, score_step(job)},
                           {values + block.first_key * width, width},
                           out + block.first * width,
                           width});
}

// out [keys, width] += scores [rows, keys]' values [rows, width]
void add_for_keys(const Attention& job, const Block& block, Index tasks, Index width,
                  const float* scores, const float* values, float* out) {
  multiply_in_task(tasks, {DType::f32,
                           block.keys,
                           width,
                           block.rows,
                           {scores, score_step(job), true},
                           {values + block.first * width, width},
                           out + block.first_key * width,
                           width,
                           true});
}

void find_weights(const Attention& job, const Block& block, Index tasks, float* p) {
  multiply_rows(job, block, tasks, job.width, job.q, job.k, p);
  const float scale = job.scale;
  for (Index row = 0; row < block.rows; ++row, p += score_step(job)) {
    Index seen = job.causal ? smaller(block.top + row + 1, block.keys) : block.keys;
    const float* const offsets = job.offsets != nullptr
                                     ? job.offsets + job.offset_rows[block.first + row] * job.keys
                                     : nullptr;
    while (offsets != nullptr && seen > 0 && offsets[seen - 1] == -Format<float>::infinity) --seen;
    // Whole vectors are quicker than parts, and the keys beyond `seen` get a weight of 0.
    for_each_vector<float>(seen, [&](Index i, auto access) {
      const Vector<float> score = scale * load(p + i);
      store(p + i, access.mask(offsets != nullptr ? score + access.load(offsets + i) : score,
                               broadcast(-Format<float>::infinity)));
    });
    const Index covered = round_up(seen, lanes<float>);
    softmax_row(covered, false, p, p);
    for (Index i = covered; i < block.keys; i += lanes<float>) store(p + i, Vector<float>{});
  }
}

void forward(const Attention& job, float* y) {
  const Index blocks = divide_up(job.queries, block_rows(job)), tasks = job.heads * blocks;
  const Scratch<float> weights(block_rows(job) * score_step(job), worker_count(tasks));
  parallel_for(tasks, [&](Index task, int worker) {
    const Block block(job, task / blocks, task % blocks);
    find_weights(job, block, tasks, weights.of(worker));
    mix_for_queries(job, block, tasks, job.out, weights.of(worker), job.v, y);
  });
}

// All of a head's blocks add to the same keys, so a task takes a whole head.
void backward(const Attention& job, const float* dy, float* dq, float* dk, float* dv) {
  const Index step = score_step(job), tasks = job.heads;
  const Scratch<float> scratch(2 * block_rows(job) * step, worker_count(tasks));
  parallel_for(tasks, [&](Index head, int worker) {
    float *const p = scratch.of(worker), *const ds = p + block_rows(job) * step;
    zero_run(dk + head * job.keys * job.width, job.keys * job.width);
    zero_run(dv + head * job.keys * job.out, job.keys * job.out);
    for (Index number = 0; number * block_rows(job) < job.queries; ++number) {
      const Block block(job, head, number);
      find_weights(job, block, tasks, p);
      add_for_keys(job, block, tasks, job.out, p, dy, dv);
      multiply_rows(job, block, tasks, job.out, dy, job.v, ds);
      for (Index i = 0; i < block.rows * step; i += step)
        softmax_row_gradient(block.keys, job.scale, p + i, ds + i, ds + i);
      mix_for_queries(job, block, tasks, job.width, ds, job.k, dq);
      add_for_keys(job, block, tasks, job.width, ds, job.q, dk);
    }
  });
}

}  // namespace

const AttentionKernels* fused_attention() {
  static constexpr AttentionKernels kernels{forward, backward};
  return &kernels;
}

}  // namespace polyad::POLYAD_ISA
