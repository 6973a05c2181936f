// Prints how the time and the memory of whole commands grow with ten times the nodes.

#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>

#include "core/formats/model_file.h"
#include "kernels/error.h"
#include "names/tensorflow.h"
#include "tests/support/function_model.h"
#include "tests/support/scratch.h"

namespace grapnel::test {
namespace {

Model fan(const char* op, int width) {
  Net net;
  Names readers(width, net.image());
  for (int i = 0; std::string & reader : readers)
    reader = net.add(fmt::format("reader{}", i++), op, {reader});
  net.add("sum", "AddN", readers);
  return net.finish();
}

Model sharedWeights(int depth) {
  Net net;
  std::string x = net.norm("norm", net.conv("conv", net.image()));
  const Attributes window{{attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}};
  for (int i = 0; i < depth; ++i) {
    x = net.add(fmt::format("conv{}", i), "Conv2D", {x, "conv/filter"}, window);
    x = net.add(fmt::format("norm{}", i), "FusedBatchNormV3",
                {x, "norm/scale", "norm/offset", "norm/mean", "norm/variance"},
                {{attr::is_training, false}});
  }
  return net.finish();
}

Model calls(int depth) {
  std::string nodes = textCall("call0", "image");
  for (int i = 1; i < depth; ++i)
    nodes += textCall(fmt::format("call{}", i), fmt::format("call{}", i - 1));
  return parseModel(textWithFunction(nodes));
}

struct Cost {
  double seconds;
  double kilobytes;
};

// The shell has the two files as $1 and $2.
Cost costOf(const std::string& command, const Scratch& folder) {
  Names words{"sh",
              "-c",
              "exec \"$0\" " + command + " >/dev/null 2>&1",
              GRAPNEL_PROGRAM,
              folder.path("in.pb"),
              folder.path("out.pb")};
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  int status = 0;
  rusage usage{};
  if (posix_spawnp(&child, "sh", nullptr, nullptr, arguments.data(), environ) != 0 ||
      wait4(child, &status, 0, &usage) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) > 1)
    fail("{} failed", command);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return {seconds(usage.ru_utime) + seconds(usage.ru_stime), static_cast<double>(usage.ru_maxrss)};
}

// A child's peak memory starts from its parent's, so the models are built in a process of their
// own.
void writeApart(const std::function<Model()>& build, const std::string& path) {
  if (const pid_t child = fork(); child != 0) {
    waitpid(child, nullptr, 0);
    return;
  }
  writeModel(build(), path);
  _exit(0);
}

// The last command is the one that is measured.
void report(const char* title, const std::function<Model(int)>& build, const Names& commands) {
  constexpr int kSmaller = 5000;
  std::vector<Cost> costs;
  for (const int size : {kSmaller, 10 * kSmaller}) {
    const Scratch folder;
    writeApart([&] { return build(size); }, folder.path("in.pb"));
    costs.emplace_back();
    for (const std::string& command : commands) costs.back() = costOf(command, folder);
  }
  fmt::print("{}: {:.2f} s, then {:.2f} s: {:.1f} times the time, {:.1f} times the memory\n", title,
             costs[0].seconds, costs[1].seconds, costs[1].seconds / costs[0].seconds,
             costs[1].kilobytes / costs[0].kilobytes);
}

}  // namespace
}  // namespace grapnel::test

int main() try {
  using namespace grapnel::test;
  const std::string optimize = R"(optimize "$1" -o "$2")";
  report("Identities into one sum", [](int size) { return fan("Identity", size); }, {optimize});
  report("Layers that share their weights", sharedWeights, {optimize});
  report("The diff of inlined calls", calls, {optimize + " --passes inline", R"(diff "$1" "$2")"});
  report("A drawing of one node's readers", [](int size) { return fan("Relu", size); },
         {R"(render "$1" -o "$2".png --size 1280x720)"});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
