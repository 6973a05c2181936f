#include "core/tensorflow/files/grappler_dumps.h"

#include <fmt/format.h>

#include <QRegularExpression>
#include <algorithm>
#include <map>

namespace grapnel {

namespace {

namespace fs = std::filesystem;

struct File {
  fs::path path;
  fs::file_time_type time;
  int iteration = 0;
  std::string optimizer;
};

// The address of the optimizer object, and the suffix that TensorFlow adds when a name recurs.
using RunKey = std::pair<QString, int>;

// File times are too coarse to order quick optimizers, and do not survive a copy.
std::ptrdiff_t placeInOrder(const std::string& optimizer) {
  static constexpr std::string_view kOrder[] = {"model_pruner",
                                                "toposort",
                                                "implementation_selector",
                                                "function_optimizer",
                                                "tfg_optimizer",
                                                "common_subgraph_elimination",
                                                "debug_stripper",
                                                "constant_folding",
                                                "shape_optimizer",
                                                "auto_mixed_precision",
                                                "pin_to_host",
                                                "arithmetic_optimizer",
                                                "layout",
                                                "remapper",
                                                "loop_optimizer",
                                                "dependency_optimizer",
                                                "memory_optimizer",
                                                "auto_parallel",
                                                "scoped_allocator"};
  const auto isNamed = [&](std::string_view name) {
    return optimizer.find(name) != std::string::npos;
  };
  return std::ranges::find_if(kOrder, isNamed) - std::begin(kOrder);
}

// Inputs have a counter of their own. Where it has run ahead, only the time tells which is whose.
fs::path inputOf(const RunKey& run, const File& first, const std::map<RunKey, File>& inputs,
                 bool inStep) {
  const File* latest = nullptr;
  for (const auto& [key, file] : inputs) {
    if (key == run && (inStep || run.second == 0)) return file.path;
    if (key.first == run.first && file.time <= first.time && (!latest || file.time > latest->time))
      latest = &file;
  }
  return latest ? latest->path : first.path;
}

using Results = std::map<RunKey, std::vector<File>>;

// A graph that has become tiny gets no further round, so the suffixes of a round count other graphs
// than those of the round before. A round starts with the graph that one of those ended with.
void appendRound(Results& runs, int iteration, const Results& round,
                 const std::map<RunKey, File>& starts) {
  auto next = runs.begin();
  for (const auto& [key, files] : round) {
    const auto start = starts.find(key);
    const auto continues = [&, &key = key](const Results::value_type& run) {
      const File& last = run.second.back();
      return run.first.first == key.first && last.iteration + 1 == iteration &&
             (start == starts.end()
                  ? run.first == key
                  : fs::file_size(last.path) == fs::file_size(start->second.path));
    };
    const auto run = std::find_if(next, runs.end(), continues);
    if (run == runs.end()) continue;
    run->second.insert(run->second.end(), files.begin(), files.end());
    next = std::next(run);
  }
}

}  // namespace

std::vector<GrapplerRun> findGrapplerRuns(const fs::path& folder) {
  static const QRegularExpression kName(
      R"(\A(before|after)_MetaOptimizer_iteration_(\d+)_(?:(.+?)_)?(\d{6,})(?:_(\d+))?\.pb(?:txt)?\z)");
  std::map<int, Results> rounds;
  std::map<int, std::map<RunKey, File>> starts;
  std::error_code notAFolder;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, notAFolder)) {
    const QRegularExpressionMatch name =
        kName.match(QString::fromStdString(entry.path().filename()));
    if (!name.hasMatch()) continue;
    const RunKey key{name.captured(4), name.captured(5).toInt()};
    const File file{entry.path(), entry.last_write_time(), name.captured(2).toInt(),
                    name.captured(3).toStdString()};
    if (name.captured(1) == "before") starts[file.iteration].emplace(key, file);
    if (name.captured(1) == "after" && !file.optimizer.empty())
      rounds[file.iteration][key].push_back(file);
  }

  Results results;
  for (auto& [iteration, round] : rounds) {
    for (auto& [key, files] : round)
      std::ranges::sort(files, {}, [](const File& file) {
        return std::pair(placeInOrder(file.optimizer), file.time);
      });
    if (results.empty()) {
      results = round;
    } else {
      appendRound(results, iteration, round, starts[iteration]);
    }
  }

  std::vector<GrapplerRun> runs;
  for (const auto& [key, files] : results) {
    GrapplerRun& run = runs.emplace_back(
        GrapplerRun{inputOf(key, files.front(), starts[0], starts[0].size() == results.size())});
    for (const File& file : files) {
      const std::string name =
          file.optimizer.starts_with("tfg_optimizer") ? "tfg_optimizer" : file.optimizer;
      run.dumps.push_back(
          {file.iteration == 0 ? name : fmt::format("{} (round {})", name, file.iteration + 1),
           file.path});
    }
  }
  std::ranges::stable_sort(runs, std::greater(),
                           [](const GrapplerRun& run) { return fs::file_size(run.input); });
  return runs;
}

}  // namespace grapnel
