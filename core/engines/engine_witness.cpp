#include "core/engines/engine_witness.h"

#include "core/engines/engine_program.h"
#include "core/graph/dialect.h"

namespace grapnel {
namespace {

class EngineWitness : public Witness {
 public:
  explicit EngineWitness(Engine engine) : engine_(std::move(engine)) {}

  std::string nameFor(const Model& model, const Progress& progress) override {
    return connectionFor(model, progress).name();
  }

  Answers run(const Model& model, bool exported, const NamedFeeds& feeds,
              const std::vector<std::string>& outputs, const Progress& progress) override {
    const Connection& connection = connectionFor(model, progress);
    progress.report(connection.name(), 0);
    return programFor(connection, model, feeds, outputs, {.exported = exported, .invents = true},
                      progress)
        .answers(progress);
  }

 private:
  const Connection& connectionFor(const Model& model, const Progress& progress) {
    const Format& format = model.dialect->format();
    return connections_.try_emplace(&format, engine_.forFormat(format), progress).first->second;
  }

  Engine engine_;
  std::map<const Format*, Connection> connections_;
};

}  // namespace

std::shared_ptr<Witness> witnessFor(const Engine& engine) {
  return engine ? std::make_shared<EngineWitness>(engine) : nullptr;
}

}  // namespace grapnel
