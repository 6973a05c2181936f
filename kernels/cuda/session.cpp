#include "kernels/cuda/session.h"

#include <utility>

namespace grapnel::cuda {
namespace {

thread_local Session* inUse = nullptr;

}  // namespace

Session::Session() : outer_(std::exchange(inUse, this)) {}

Session::~Session() { inUse = outer_; }

Session* Session::current() { return inUse; }

void Session::add(Job job, const Results& results) {
  for (const auto& [tensor, memory] : results)
    residents_[tensor.data()] = {tensor, memory, jobs_.size()};
  jobs_.push_back(std::move(job));
  isRead_.push_back(false);
}

std::byte* Session::read(const Tensor& operand) {
  const auto found = residents_.find(operand.data());
  if (found == residents_.end() || operand.bytes() > found->second.tensor.bytes()) return nullptr;
  isRead_[found->second.job] = true;
  return found->second.memory;
}

double Session::transferMs() const {
  double total = 0;
  for (std::size_t i = 0; i < jobs_.size(); ++i)
    total += jobs_[i].uploadMs + (isRead_[i] ? 0 : jobs_[i].download());
  return total;
}

}  // namespace grapnel::cuda
