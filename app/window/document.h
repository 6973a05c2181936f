#pragma once

#include <memory>

#include "app/model_request.h"
#include "app/window/job.h"
#include "core/runtime/bench.h"
#include "passes/driver.h"

namespace grapnel {

// The open model and what has been computed from it. Work that fails leaves it as it was.
class Document : public QObject {
  Q_OBJECT

 public:
  Document();

  void open(const ModelRequest& request, const Pipeline& pipeline);
  void setPipeline(const Pipeline& pipeline);
  // As NAME=1,224,224,3.
  void setInputShape(const std::string& assignment);
  void time(std::vector<NodePtr> nodes, const BenchOptions& options);
  // Runs `write` in the background, and then says `done`.
  void save(std::function<void()> write, const QString& done);

  const ModelRequest& request() const { return request_; }
  const Pipeline& pipeline() const { return pipeline_; }
  // Null until a model is open. While the first passes run, it has none.
  const std::shared_ptr<const Optimization>& optimization() const { return optimization_; }
  const std::shared_ptr<const BenchReport>& timings() const { return timings_; }
  std::vector<Job*> jobs() { return {&loading_, &optimizing_, &timing_, &saving_}; }

 signals:
  void opened();
  // With `sameInput`, only the steps are new.
  void optimized(bool sameInput);
  void pipelineChanged();
  void timed();
  void saved(const QString& message);

 private:
  void runPasses(std::function<Model()> input, const ModelRequest& request,
                 const Pipeline& pipeline);

  ModelRequest request_;
  Pipeline pipeline_;
  std::shared_ptr<const Optimization> optimization_;
  std::shared_ptr<const BenchReport> timings_;
  Job loading_;
  Job optimizing_;
  Job timing_;
  Job saving_;
};

}  // namespace grapnel
