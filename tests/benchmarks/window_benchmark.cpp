// Opens a model in the real window, and times the first drawing and then each kind of gesture, from
// the event to the end of the painting that it causes.

#include <fmt/format.h>
#include <sys/resource.h>

#include <QApplication>
#include <QElapsedTimer>
#include <QTest>
#include <algorithm>

#include "app/allocator.h"
#include "app/window/main_window.h"
#include "app/window/window_parts.h"
#include "core/graph/dialect.h"

namespace grapnel {
namespace {

void report(const char* gesture, const std::function<void(int)>& make,
            const std::function<void(int)>& prepare = nullptr) {
  constexpr int kSamples = 300;
  std::vector<double> samples;
  for (int i = 0; i < kSamples; ++i) {
    if (prepare) prepare(i);
    QElapsedTimer timer;
    timer.start();
    make(i);
    QApplication::processEvents();
    samples.push_back(static_cast<double>(timer.nsecsElapsed()) / 1e6);
  }
  std::ranges::sort(samples);
  fmt::print("{}: median {:.1f} ms, 95th percentile {:.1f} ms\n", gesture, samples[kSamples / 2],
             samples[kSamples * 95 / 100]);
}

void reportMemory(const char* when) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("peak memory {}: {} MB\n", when, usage.ru_maxrss * 1024 / 1000000);
}

void run(const std::string& path, const QElapsedTimer& sinceStart) {
  MainWindow window({.path = path}, {});
  WindowParts& parts = window.parts();
  QObject::connect(&parts.jobs, &JobScheduler::failed,
                   [](const QString& message) { qFatal("%s", qPrintable(message)); });
  const auto settle = [&] {
    while (parts.jobs.busyJob()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
  };
  window.showNormal();
  window.resize(1920, 1080);
  while (!parts.navigator.isSettled()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
  window.repaint();
  fmt::print("first drawing: {} ms\n", sinceStart.elapsed());
  settle();
  reportMemory("when open");

  // The other formats have no layout pass, and keep the steps of their recommended pipeline.
  if (parts.document.optimization()->history.input().dialect->format().name == "TensorFlow")
    parts.document.setPipeline({.passes = {{"layout", "fuse"}},
                                .target = Target::parse("gpu:7.5"),
                                .layout = Layout::ChannelsFirst});
  settle();
  const int steps = parts.document.optimization()->history.size();
  if (steps == 0) qFatal("The model has no steps to time.");
  parts.navigator.showRange(StepRange::step(1));
  settle();
  const auto show = [&](int step) {
    parts.navigator.showRange(StepRange::step(1 + step % steps));
    parts.refreshPanels();
  };
  // Ten in a row, at each of thirty places.
  const auto stepAt = [&](int i) { return i / 10 * steps / 30 + i % 10; };
  report(
      "step, with its panels", [&](int i) { show(stepAt(i) + 1); },
      [&](int i) {
        if (i % 10 != 0) return;
        show(stepAt(i));
        settle();
        QApplication::processEvents();
      });
  report("jump, with its panels", [&](int i) { show(i * steps / 300); });
  Canvas& canvas = parts.graph->canvas();
  report("pan", [&](int) {
    canvas.setCamera({canvas.camera().centre - QPointF(0, 40), canvas.camera().zoom});
  });
  const double least = Camera::fitting(canvas.scene().diagram->bounds(), canvas.size()).zoom;
  report("zoom", [&](int i) {
    canvas.setCamera({canvas.camera().centre, 2 * std::pow(least / 2, i % 100 / 99.0)});
  });
  reportMemory("with the steps");
}

}  // namespace
}  // namespace grapnel

int main(int argc, char** argv) {
  QElapsedTimer sinceStart;
  sinceStart.start();
  grapnel::tuneAllocator();
  const QApplication application(argc, argv);
  if (argc != 2) qFatal("Usage: window_benchmark MODEL");
  grapnel::run(argv[1], sinceStart);
}
