#include "app/window/document.h"

#include "kernels/error.h"

namespace grapnel {

Document::Document() {
  // A pipeline that was asked for and never came about is taken back.
  connect(&optimizing_, &Job::progressed, this, [this] {
    if (optimizing_.activity().isEmpty()) emit pipelineChanged();
  });
}

void Document::open(const ModelRequest& request, const Pipeline& pipeline) {
  loading_.start(
      "Opening",
      [request](const Progress&) {
        return std::make_shared<const Optimization>(Optimization{History(loadModel(request))});
      },
      [this, request, pipeline](std::shared_ptr<const Optimization> input) {
        timing_.cancel();
        request_ = request;
        pipeline_ = pipeline;
        optimization_ = std::move(input);
        timings_.reset();
        emit opened();
        emit optimized(false);
        emit pipelineChanged();
        emit timed();
        setPipeline(pipeline);
      });
}

void Document::setPipeline(const Pipeline& pipeline) {
  runPasses([model = optimization_->history.input()] { return model; }, request_, pipeline);
}

void Document::setInputShape(const std::string& assignment) {
  const std::string name = assignment.substr(0, assignment.rfind('=') + 1);
  ModelRequest request = request_;
  std::erase_if(request.inputShapes,
                [&](const std::string& earlier) { return earlier.starts_with(name); });
  request.inputShapes.push_back(assignment);
  // From the file again, since a shape that has been fixed cannot be fixed otherwise.
  runPasses([request] { return loadModel(request); }, request, pipeline_);
}

void Document::runPasses(std::function<Model()> input, const ModelRequest& request,
                         const Pipeline& pipeline) {
  optimizing_.start(
      "Running the passes",
      [input = std::move(input), pipeline](const Progress& progress) {
        return std::make_shared<const Optimization>(optimize(input(), pipeline, progress));
      },
      [this, request, pipeline](std::shared_ptr<const Optimization> result) {
        const bool sameInput = std::exchange(request_, request).inputShapes == request.inputShapes;
        pipeline_ = pipeline;
        optimization_ = std::move(result);
        emit optimized(sameInput);
        emit pipelineChanged();
      });
}

void Document::time(std::vector<NodePtr> nodes, const BenchOptions& options) {
  timing_.start(
      "Timing",
      [nodes = std::move(nodes), options](const Progress& progress) {
        auto report = std::make_shared<const BenchReport>(bench(nodes, options, progress));
        if (report->rows.empty()) fail("{}", report->untimed.front());
        return report;
      },
      [this](std::shared_ptr<const BenchReport> report) {
        timings_ = std::move(report);
        emit timed();
      });
}

void Document::save(std::function<void()> write, const QString& done) {
  saving_.start(
      "Writing",
      [write = std::move(write), done](const Progress&) {
        write();
        return done;
      },
      [this](const QString& message) { emit saved(message); });
}

}  // namespace grapnel
