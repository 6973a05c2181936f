// Finding and picking elements by their indices.
#pragma once

#include "kernels/cpu/reduce.h"
#include "kernels/tensor.h"

namespace grapnel {

// What a negative index does.
enum class Negatives : std::uint8_t { Fail, CountFromEnd };

// The indices, counted from the front. Fails on one that lies outside.
Dims checkedIndices(Dims indices, std::int64_t size, Negatives negatives);
// Each run of `width` indices names a place within the first dimensions of `dims`. Gives the number
// of each place, in row-major order.
Dims flatPlaces(const Dims& indices, const Dims& dims, std::int64_t width, Negatives negatives);
// The tensor as a matrix, and the row of it that each row of coordinates names.
std::pair<Tensor, Dims> rowsNamed(const Tensor& x, const Tensor& coordinates, Negatives negatives);
// Writes each of the rows to its place along the first dimension.
void putRows(const Tensor& into, const Dims& places, const Tensor& rows);

// The coordinates of the elements that are not zero, as count × rank.
Tensor nonZeroPlaces(const Tensor& x);
// The k largest or smallest along the last dimension, and their places. Among equals, the first
// comes first.
std::pair<Tensor, Tensor> topK(const Tensor& x, std::int64_t k, bool largest = true);
// Each row of the result combines the rows of x that have its place. Negative places are left out.
Tensor combineRows(const Tensor& x, const Dims& places, const Dims& result,
                   cpu::Reduction reduction);
// Greedy non-maximum suppression. A box is two opposite corners. It goes if its score is not above
// the threshold, or if its intersection over union with one that is taken reaches `overlap`.
Dims suppressBoxes(const Tensor& boxes, const Tensor& scores, std::int64_t most, double overlap,
                   double threshold);
// The part of each matrix from a diagonal up or down, with zeros elsewhere.
Tensor triangle(const Tensor& x, std::int64_t diagonal, bool upper);
// From scalars of one type.
Tensor range(const Tensor& start, const Tensor& limit, const Tensor& step);

}  // namespace grapnel
