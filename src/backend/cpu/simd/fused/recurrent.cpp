// The LSTM and the GRU. ops/network/recurrent.cpp has the formulas.
//
// The weights are laid out once for all steps. Each step is cut into tiles of samples and hidden
// units, and a tile goes through its product and its gates while it is in the nearest cache.
#include "backend/cpu/simd/passes.hpp"
#include "backend/cpu/simd/product.hpp"
#include "backend/fused_kernels.hpp"

namespace polyad::POLYAD_ISA {
namespace {

using V = Vector<float>;

constexpr Index width = panel_width<float>;
constexpr Index most_rows = 8 * group_rows;

struct Tile {
  Index top;  // The first sample.
  Index rows;
  Index left;  // The first hidden unit.
  Index columns;
};

// An element's arithmetic is the same in any tile, so here the cut may follow the thread count.
// While the weights fit each core's cache, a thread keeps to its own samples.
template <class Body>
void for_each_tile(const Unrolled& job, const Body& body) {
  constexpr Index cached_elements = 1 << 17, least_rows = 8;
  const Index depth = job.gates * job.hidden, slices = divide_up(job.hidden, width);
  const Index bands =
      larger(divide_up(job.batch, most_rows),
             depth * job.hidden <= cached_elements ? worker_count(job.batch / least_rows) : 1);
  for_each_piece(bands * slices, divide_up(job.batch, bands) * depth,
                 [&](Index first, Index count) {
                   for (Index tile = first; tile < first + count; ++tile) {
                     const Index band = tile / slices, top = band * job.batch / bands,
                                 left = tile % slices * width;
                     body(Tile{top, (band + 1) * job.batch / bands - top, left,
                               smaller(width, job.hidden - left)});
                   }
                 });
}

// a [rows, depth], b [panels, depth, width] -> c [rows, panels * width]
void multiply_packed(Index rows, Index depth, const float* a, Index panels, const float* b,
                     float* c, Upcoming upcoming) {
  for (Index top = 0; top < depth; top += block_depth<float>) {
    const Index count = smaller(block_depth<float>, depth - top);
    multiply(Product<float>{rows, panels * width, count, a + top, depth, 1, b + top * width, width,
                            c, panels * width, top > 0, depth * width,
                            (panels > 1 ? depth : count) * width, &upcoming});
  }
}

// U as [slices of the units, gates, hidden, width], or U' as [slices, gates * hidden, width].
class PackedWeight {
 public:
  PackedWeight(const Unrolled& job, bool is_transposed)
      : depth_(job.gates * job.hidden), values_(depth_ * round_up(job.hidden, width)) {
    for_each_piece(divide_up(job.hidden, width), depth_ * width, [&](Index first, Index slices) {
      for (Index left = first * width; left < (first + slices) * width; left += width) {
        const Index count = smaller(width, job.hidden - left);
        if (count < width) zero_run(at(left), depth_ * width);
        if (is_transposed)
          transpose(job.weight + left * depth_, depth_, count, depth_, at(left), width);
        for (Index k = 0; k < depth_ && !is_transposed; ++k)
          copy_run(job.weight + k % job.hidden * depth_ + k / job.hidden * job.hidden + left, count,
                   at(left) + k * width);
      }
    });
  }

  float* at(Index unit) const { return values_.get() + unit * depth_; }

 private:
  Index depth_;
  Scratch<float> values_;
};

// A tile walks down the columns of its arrays, which the CPU does not foresee. So each tile fetches
// an equal share of what its samples need in another step.
POLYAD_INLINE void expect(const Unrolled& job, const Tile& tile, Index step, const float* array,
                          Index parts, Upcoming& upcoming) {
  upcoming.add(array, ((step * job.batch + tile.top) * job.hidden + tile.left * tile.rows) * parts,
               tile.columns * tile.rows * parts);
}

// Calls body(offset in the states, in the activations, in the tile's row, the row, access).
template <class Body>
POLYAD_INLINE void for_each_unit(const Unrolled& job, Index step, const Tile& tile,
                                 const Body& body) {
  for (Index row = 0; row < tile.rows; ++row) {
    const Index start = (step * job.batch + tile.top + row) * job.hidden;
    for_each_vector<float>(tile.columns, [&](Index i, auto access) {
      body(start + tile.left + i, start * job.gates + tile.left + i, i, row, access);
    });
  }
}

void step_forward(const Unrolled job, const PackedWeight& weight, Index step, const Tile& tile) {
  const Index hidden = job.hidden, next = job.batch * hidden;
  alignas(64) float products[most_rows * 4 * width];
  Upcoming upcoming;
  expect(job, tile, step + 1, job.activations, job.gates, upcoming);
  expect(job, tile, step + 2, job.states, 1, upcoming);
  expect(job, tile, step + 2, job.cells, 1, upcoming);
  multiply_packed(tile.rows, hidden, job.states + step * next + tile.top * hidden, job.gates,
                  weight.at(tile.left), products, upcoming);
  for_each_unit(
      job, step, tile, [&](Index state, Index first_gate, Index i, Index row, auto access) {
        const auto from_input = [&](Index gate) {
          return access.load(job.activations + first_gate + gate * hidden) +
                 access.load(job.input_bias + gate * hidden + tile.left + i);
        };
        const auto from_hidden = [&](Index gate) {
          return load(products + (row * job.gates + gate) * width + i) +
                 access.load(job.hidden_bias + gate * hidden + tile.left + i);
        };
        const auto kept = [&](Index gate, V value) {
          access.store(job.activations + first_gate + gate * hidden, value);
          return value;
        };
        const auto open = [&](Index gate) {
          return kept(gate, sigmoid(from_input(gate) + from_hidden(gate)));
        };
        if (job.gates == 4) {
          const V candidate = kept(2, tanh(from_input(2) + from_hidden(2)));
          const V cell = open(1) * access.load(job.cells + state) + open(0) * candidate;
          access.store(job.cells + next + state, cell);
          access.store(job.states + next + state, open(3) * tanh(cell));
        } else {
          const V candidate = kept(2, tanh(from_input(2) + open(0) * from_hidden(2)));
          access.store(job.cells + next + state, from_hidden(2));
          access.store(job.states + next + state,
                       candidate + open(1) * (access.load(job.states + state) - candidate));
        }
      });
}

void forward(const Unrolled& job) {
  const PackedWeight weight(job, false);
  for (Index step = 0; step < job.steps; ++step)
    for_each_tile(job, [&](const Tile& tile) { step_forward(job, weight, step, tile); });
  const Index size = job.batch * job.hidden;
  copy_run(job.cells + (job.gates == 4 ? job.steps * size : 0), size,
           job.states + (job.steps + 1) * size);
}

// out.hidden and out.cell carry the gradients that reach this step's state without passing through
// U. Step -1 only completes that of the given state.
void step_backward(const Unrolled job, const PackedWeight& weight, const float* d_states,
                   const UnrolledGradients out, Index step, const Tile& tile) {
  const Index hidden = job.hidden, next = job.batch * hidden, depth = job.gates * hidden;
  alignas(64) float products[most_rows * width];
  if (step + 1 == job.steps) {
    zero_run(products, tile.rows * width);
  } else {
    Upcoming upcoming;
    expect(job, tile, step - 1, job.activations, job.gates, upcoming);
    expect(job, tile, step - 1, job.gates == 4 ? job.cells : job.states, 1, upcoming);
    expect(job, tile, step, d_states, 1, upcoming);
    expect(job, tile, step - 1, out.from_hiddens, job.gates, upcoming);
    multiply_packed(tile.rows, depth,
                    out.from_hiddens + ((step + 1) * job.batch + tile.top) * depth, 1,
                    weight.at(tile.left), products, upcoming);
  }
  for_each_unit(
      job, step, tile, [&](Index state, Index first_gate, Index i, Index row, auto access) {
        const Index carried = state - step * next;
        const V dh = load(products + row * width + i) + access.load(d_states + (next + state)) +
                     access.load(out.hidden + carried);
        if (step < 0) return access.store(out.hidden + carried, dh);
        const auto gate = [&](Index number) {
          return access.load(job.activations + first_gate + number * hidden);
        };
        const auto pass = [&](Index number, V to_input, V to_hidden) {
          access.store(out.from_hiddens + first_gate + number * hidden, to_hidden);
          if (job.gates == 3)
            access.store(out.from_inputs + first_gate + number * hidden, to_input);
        };
        const auto through_gate = [&](Index number, V gradient) {
          const V passed = gradient * (gate(number) * (1 - gate(number)));
          pass(number, passed, passed);
        };
        const V candidate = gate(2), kept = access.load(job.cells + next + state);
        if (job.gates == 4) {
          const V squashed = tanh(kept);
          const V dc = access.load(out.cell + carried) + dh * gate(3) * (1 - squashed * squashed);
          const V d_candidate = dc * gate(0) * (1 - candidate * candidate);
          through_gate(0, dc * candidate);
          through_gate(1, dc * access.load(job.cells + state));
          pass(2, d_candidate, d_candidate);
          through_gate(3, dh * squashed);
          access.store(out.cell + carried, dc * gate(1));
        } else {
          const V d_candidate = dh * (1 - gate(1)) * (1 - candidate * candidate);
          through_gate(0, d_candidate * kept);
          through_gate(1, dh * (access.load(job.states + state) - candidate));
          pass(2, d_candidate, d_candidate * gate(0));
          access.store(out.hidden + carried, dh * gate(1));
        }
      });
}

void backward(const Unrolled& job, const float* d_states, const UnrolledGradients& out) {
  const PackedWeight weight(job, true);
  const Index size = job.batch * job.hidden;
  zero_run(out.hidden, size);
  copy_run(d_states + (job.steps + 1) * size, size, out.cell);
  for (Index step = job.steps - 1; step >= -1; --step)
    for_each_tile(job,
                  [&](const Tile& tile) { step_backward(job, weight, d_states, out, step, tile); });
}

}  // namespace

const RecurrentKernels* fused_recurrent() {
  static constexpr RecurrentKernels kernels{forward, backward};
  return &kernels;
}

}  // namespace polyad::POLYAD_ISA
