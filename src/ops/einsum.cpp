// Einstein's summation. Each axis has a label. The operands are multiplied where their labels
// agree, and labels that the result lacks are summed over. Two operands at a time become one
// batched matrix product.
#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "ops/support.hpp"

namespace polyad {
namespace {

using Labels = std::string;

struct Labelled {
  Tensor values;
  Labels labels;
};

bool has(std::string_view labels, char label) { return labels.find(label) != labels.npos; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

Labels common(Labels labels, std::string_view others) {
  std::erase_if(labels, [&](char label) { return !has(others, label); });
  return labels;
}

Labels without(Labels labels, std::string_view others) {
  std::erase_if(labels, [&](char label) { return has(others, label); });
  return labels;
}

// The axes that "..." stands for get labels that are no letters. They line up from the right.
Labels dotted_labels(int count) {
  constexpr std::string_view all = "0123456789:;";
  static_assert(all.size() == Shape::max_rank);
  return Labels(all.substr(all.size() - count));
}

class Einsum {
 public:
  Einsum(std::string_view equation, std::span<const Tensor> operands) : equation_(equation) {
    extents_.fill(1);
    Labels text(equation);
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    std::string_view inputs = std::string_view(text).substr(0, arrow);
    check(std::ranges::count(inputs, ',') + 1 == std::ssize(operands), "it does not have ",
          operands.size(), " operands");
    Labels all;
    for (const Tensor& operand : operands) {
      const std::string_view term = inputs.substr(0, inputs.find(','));
      inputs.remove_prefix(std::min(term.size() + 1, inputs.size()));
      add_operand(term, operand);
      all += terms_.back().labels;
    }
    output_ = arrow == text.npos ? implicit_output(all) : parse(text.substr(arrow + 2), dotted_);
    for (const char label : output_) {
      check(has(all, label) && std::ranges::count(output_, label) == 1, "the result's label ",
            label, " must be given once, and be on an operand");
    }
  }

  Tensor evaluate() {
    for (Labelled& term : terms_) term = simplified(term);
    while (terms_.size() > 1) {
      const auto [i, j] = cheapest_pair();
      terms_[i] = contract(terms_[i], terms_[j], needed_apart_from(i, j));
      terms_.erase(terms_.begin() + static_cast<std::ptrdiff_t>(j));
    }
    return arranged(terms_[0], output_);
  }

 private:
  template <class... Parts>
  void check(bool condition, const Parts&... parts) const {
    require(condition, "einsum: in '", equation_, "', ", parts...);
  }

  Labels parse(std::string_view term, int dotted) const {
    Labels labels(term);
    const std::size_t dots = labels.find("...");
    if (dots != labels.npos) labels.erase(dots, 3);
    check(std::ranges::all_of(labels, is_letter), "'", term, "' may hold only letters and one ...");
    return dots != labels.npos ? labels.insert(dots, dotted_labels(dotted)) : labels;
  }

  void add_operand(std::string_view term, const Tensor& operand) {
    require_real("einsum", {operand}, terms_.empty() ? Tensor() : terms_[0].values);
    const int dotted =
        std::max(operand.rank() - static_cast<int>(std::ranges::count_if(term, is_letter)), 0);
    const Labels labels = parse(term, dotted);
    check(std::ssize(labels) == operand.rank(), "'", term, "' does not fit shape ",
          operand.shape());
    dotted_ = std::max(dotted_, dotted);
    for (int axis = 0; axis < operand.rank(); ++axis) {
      const Index own = operand.shape()[axis];
      Index& extent = extents_.at(labels[axis]);
      const bool is_square = own == operand.shape()[static_cast<int>(labels.find(labels[axis]))];
      check(is_square && (own == extent || own == 1 || extent == 1), "axis ", axis, " of shape ",
            operand.shape(), " does not fit another axis with the same label");
      if (own != 1) extent = own;
    }
    terms_.push_back({operand, labels});
  }

  // The dotted axes, and then the letters that occur once, in order.
  Labels implicit_output(const Labels& all) const {
    Labels once = all;
    std::erase_if(once, [&](char c) { return !is_letter(c) || std::ranges::count(all, c) > 1; });
    std::ranges::sort(once);
    return dotted_labels(dotted_) + once;
  }

  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (const char label : labels) shape.push_back(extents_.at(label));
    return shape;
  }

  // Drops the axes that only broadcast, and takes the diagonal where a label repeats.
  Labelled simplified(const Labelled& term) const {
    Labels labels;
    for (int axis = 0; axis < term.values.rank(); ++axis) {
      if (term.values.shape()[axis] == extents_.at(term.labels[axis])) labels += term.labels[axis];
    }
    Tensor values = reshape(term.values, shape_of(labels));
    for (int axis = static_cast<int>(labels.size()) - 1; axis > 0; --axis) {
      const auto first = static_cast<int>(labels.find(labels[axis]));
      if (first == axis) continue;
      // With the two axes side by side and seen as one, the diagonal is a stepped slice.
      if (axis > first + 1) values = transpose(values, first + 1, axis);
      std::swap(labels[first + 1], labels[axis]);
      labels.erase(first, 1);
      const Index extent = extents_.at(labels[first]);
      values = slice(reshape(values, with_extent(shape_of(labels), first, extent * extent)), first,
                     0, to_end, extent + 1);
      axis = static_cast<int>(labels.size());
    }
    return {values, labels};
  }

  Labels needed_apart_from(std::size_t i, std::size_t j) const {
    Labels needed = output_;
    for (std::size_t other = 0; other < terms_.size(); ++other) {
      if (other != i && other != j) needed += without(terms_[other].labels, needed);
    }
    return needed;
  }

  // The pair whose product shrinks the operands most.
  std::pair<std::size_t, std::size_t> cheapest_pair() const {
    std::pair<std::size_t, std::size_t> best{0, 1};
    double least = HUGE_VAL;
    for (std::size_t j = 1; j < terms_.size(); ++j) {
      for (std::size_t i = 0; i < j; ++i) {
        const Labels both = terms_[i].labels + without(terms_[j].labels, terms_[i].labels);
        double growth = 1;
        for (const char label : common(both, needed_apart_from(i, j)))
          growth *= static_cast<double>(extents_.at(label));
        growth -= static_cast<double>(terms_[i].values.size() + terms_[j].values.size());
        if (growth < least) best = {i, j};
        least = std::min(least, growth);
      }
    }
    return best;
  }

  // The term with these labels, in this order. Its others are summed over.
  Tensor arranged(const Labelled& term, const Labels& labels) const {
    const Labels all = labels + without(term.labels, labels);
    PoolVector<int> order;
    for (const char label : all) order.push_back(static_cast<int>(term.labels.find(label)));
    Tensor moved = all == term.labels ? term.values : permute(term.values, order);
    if (all == labels) return moved;
    const Shape rows{shape_of(labels).size(), shape_of(without(all, labels)).size()};
    return reshape(sum(reshape(moved, rows), 1), shape_of(labels));
  }

  Labelled contract(const Labelled& a, const Labelled& b, const Labels& needed) const {
    const Labels shared = common(a.labels, b.labels);
    const Labels batch = common(shared, needed), depth = without(shared, needed);
    const Labels rows = common(without(a.labels, shared), needed);
    const Labels columns = common(without(b.labels, shared), needed);
    const auto matrices = [&](const Labelled& term, const Labels& down, const Labels& across) {
      return reshape(arranged(term, batch + down + across),
                     {shape_of(batch).size(), shape_of(down).size(), shape_of(across).size()});
    };
    const Tensor left = matrices(a, rows, depth), right = matrices(b, depth, columns);
    const Labels labels = batch + rows + columns;
    return {reshape(depth.empty() ? left * right : matmul(left, right), shape_of(labels)), labels};
  }

  std::string_view equation_;
  PoolVector<Labelled> terms_;
  Labels output_;
  std::array<Index, 128> extents_{};  // By label.
  int dotted_ = 0;
};

}  // namespace

Tensor einsum(std::string_view equation, std::span<const Tensor> operands) {
  const OpScope scope("einsum");
  return Einsum(equation, operands).evaluate();
}

Tensor einsum(std::string_view equation, std::initializer_list<Tensor> operands) {
  return einsum(equation, std::span(operands.begin(), operands.size()));
}

}  // namespace polyad
