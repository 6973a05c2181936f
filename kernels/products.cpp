#include "kernels/products.h"

#include <algorithm>
#include <numeric>

#include "kernels/arrays.h"
#include "kernels/cpu/reduce.h"
#include "kernels/error.h"
#include "kernels/reference/layers.h"
#include "kernels/transpose.h"
#include "kernels/view.h"

namespace grapnel {
namespace {

// A tensor with a letter for each dimension.
struct Term {
  Tensor value;
  std::string letters;

  bool has(char letter) const { return letters.find(letter) != std::string::npos; }
  Dims sizesOf(std::string_view part) const {
    Dims sizes;
    for (const char letter : part) sizes.push_back(value.dims()[letters.find(letter)]);
    return sizes;
  }
  Tensor inOrder(std::string_view order) const {
    Dims permutation;
    for (const char letter : order)
      permutation.push_back(static_cast<std::int64_t>(letters.find(letter)));
    return transpose(value, permutation);
  }
};

Term withoutRepeats(Term term) {
  for (std::size_t first = 0; first < term.letters.size();) {
    const std::size_t second = term.letters.find(term.letters[first], first + 1);
    if (second == std::string::npos) {
      ++first;
      continue;
    }
    const std::int64_t size = term.value.dims()[first];
    if (term.value.dims()[second] != size)
      fail("a diagonal runs through dimensions of different sizes");
    Dims order = countingUp(0, term.value.rank());
    std::rotate(order.begin() + first + 1, order.begin() + second, order.begin() + second + 1);
    Dims dims = permuted(term.value.dims(), order);
    dims.erase(dims.begin() + first);
    dims[first] = size * size;
    term.value =
        View(transpose(term.value, order).reshaped(dims)).narrow(first, 0, size, size + 1).copy();
    term.letters.erase(second, 1);
  }
  return term;
}

Term summedExcept(const Term& term, const std::string& needed) {
  std::string left;
  Dims axes;
  for (std::int64_t axis = 0; const char letter : term.letters) {
    needed.find(letter) == std::string::npos ? axes.push_back(axis) : left.push_back(letter);
    ++axis;
  }
  return axes.empty()
             ? term
             : Term{cpu::reduce(cpu::Reduction::Sum, term.value, axes).reshaped(term.sizesOf(left)),
                    left};
}

// As a batch of matrix products. What either has alone is needed later.
Term productOf(const Term& a, const Term& b, const std::string& needed) {
  std::string batch;
  std::string rows;
  std::string inner;
  std::string columns;
  for (const char letter : a.letters)
    (b.has(letter) ? (needed.find(letter) == std::string::npos ? inner : batch) : rows) += letter;
  std::ranges::copy_if(b.letters, std::back_inserter(columns),
                       [&](char letter) { return !a.has(letter); });
  const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
    Dims dims = term.sizesOf(batch);
    const Tensor ordered = term.inOrder(batch + down + across);
    const auto middle = static_cast<int>(batch.size() + down.size());
    dims.insert(dims.end(), {elementsBetween(ordered, static_cast<int>(batch.size()), middle),
                             elementsBetween(ordered, middle, ordered.rank())});
    return ordered.reshaped(dims);
  };
  const Tensor y =
      multiplyMatrices(matrices(a, rows, inner), false, matrices(b, inner, columns), false);
  Dims dims(y.dims().begin(), y.dims().end() - 2);
  for (const Dims& part : {a.sizesOf(rows), b.sizesOf(columns)})
    dims.insert(dims.end(), part.begin(), part.end());
  return {y.reshaped(dims), batch + rows + columns};
}

}  // namespace

Tensor multiplyMatrices(const Tensor& a, bool transposeA, const Tensor& b, bool transposeB) {
  return (onednn::takes(a) ? onednn::multiply : reference::multiply)(a, transposeA, b, transposeB);
}

Tensor contract(std::span<const Tensor> operands, std::span<const std::string> letters,
                const std::string& result) {
  const auto neededAfter = [&](std::size_t operand) {
    return std::accumulate(letters.begin() + operand + 1, letters.end(), result);
  };
  Term total = summedExcept(withoutRepeats({operands[0], letters[0]}), neededAfter(0));
  for (std::size_t i = 1; i < operands.size(); ++i)
    total = productOf(
        total,
        summedExcept(withoutRepeats({operands[i], letters[i]}), total.letters + neededAfter(i)),
        neededAfter(i));
  return total.inOrder(result);
}

}  // namespace grapnel
