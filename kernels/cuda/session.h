#pragma once

#include <map>

#include "kernels/cuda/cuda.h"

namespace grapnel::cuda {

// While it lives, the jobs that this thread prepares read each other's results where they lie, on
// the GPU. They can then run again in a row, with no transfer between them.
class Session {
 public:
  Session();
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // Null outside any.
  static Session* current();

  using Results = std::vector<std::pair<Tensor, std::byte*>>;
  void add(Job job, const Results& results);
  // Where an earlier job leaves this tensor on the GPU; null if none does.
  std::byte* read(const Tensor& operand);

  const std::vector<Job>& jobs() const { return jobs_; }
  // For what enters the GPU, and for the results of the jobs that no other reads.
  double transferMs() const;

 private:
  struct Resident {
    // Held, so that no other tensor gets its address.
    Tensor tensor;
    std::byte* memory;
    std::size_t job;
  };

  Session* outer_;
  std::vector<Job> jobs_;
  std::vector<bool> isRead_;
  std::map<const std::byte*, Resident> residents_;
};

}  // namespace grapnel::cuda
