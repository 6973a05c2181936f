#include "kernels/moments.h"

#include <Eigen/Cholesky>

#include <numbers>
#include <numeric>

namespace grapnel {
namespace {

using RowMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// A row for each place that it takes. The golden ratio keeps those out of step with any grid.
RowMatrix somePlacesOf(const Tensor& x, int axis) {
  constexpr std::int64_t kMostPlaces = 256;
  const std::int64_t channels = x.dims().at(axis);
  const std::int64_t inner =
      std::reduce(x.dims().begin() + axis + 1, x.dims().end(), std::int64_t{1}, std::multiplies());
  const std::int64_t places = x.size() / channels;
  RowMatrix rows(std::min(places, kMostPlaces), channels);
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    const double share = std::fmod(static_cast<double>(row) * std::numbers::phi, 1);
    const std::int64_t place = places == rows.rows()
                                   ? row
                                   : static_cast<std::int64_t>(share * static_cast<double>(places));
    const float* values = x.data<float>() + place / inner * channels * inner + place % inner;
    for (std::int64_t channel = 0; channel < channels; ++channel)
      rows(row, channel) = values[channel * inner];
  }
  return rows;
}

}  // namespace

void ChannelMoments::add(const Tensor& x, int axis) {
  if (x.size() == 0) return;
  const RowMatrix rows = somePlacesOf(x, axis);
  if (channels_ != rows.cols()) {
    channels_ = rows.cols();
    places_ = 0;
    sums_.assign(channels_ * std::min(channels_, kBlock), 0);
  }
  places_ += rows.rows();
  Eigen::Map<RowMatrix> sums(sums_.data(), channels_, std::min(channels_, kBlock));
  for (std::int64_t first = 0; first < channels_; first += kBlock) {
    const auto block = rows.middleCols(first, std::min(kBlock, channels_ - first));
    sums.block(first, 0, block.cols(), block.cols()).noalias() += block.transpose() * block;
  }
}

// With the moments factored as U·Uᵀ, where U is upper triangular, the squared error of the sum is
// ‖Uᵀe‖². Each weight in turn can then bring one more element of that near 0.
Tensor ChannelMoments::sharesOfErrors(std::int64_t first, std::int64_t count) const {
  // A channel that is idle on the samples may not be on other data.
  constexpr float kLeastEnergy = 1e-3F;
  const Eigen::Map<const RowMatrix> sums(sums_.data(), channels_, std::min(channels_, kBlock));
  RowMatrix moments = sums.block(first, first % kBlock, count, count).reverse();
  // The fewer places have been seen, the more of what channels have in common is chance.
  moments.diagonal() *= 1 + static_cast<float>(count) / static_cast<float>(places_);
  moments.diagonal().array() += kLeastEnergy * moments.diagonal().mean();
  const Eigen::LLT<RowMatrix> factors(moments);
  const RowMatrix upper = RowMatrix(factors.matrixL()).reverse();
  Tensor result(DType::Float32, {count, count});
  Eigen::Map<RowMatrix> shares(result.data<float>(), count, count);
  shares = upper * upper.diagonal().cwiseInverse().asDiagonal();
  if (factors.info() != Eigen::Success || !shares.allFinite()) shares.setIdentity();
  return result;
}

}  // namespace grapnel
