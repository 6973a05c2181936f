#include "core/engines/worker.h"

#include <fmt/ranges.h>

#include <QDeadlineTimer>
#include <QDir>
#include <QProcess>
#include <QTemporaryDir>
#include <mutex>

#include "kernels/error.h"
#include "kernels/platform.h"

namespace grapnel {

namespace fs = std::filesystem;

class Worker::Process {
 public:
  Process(const std::string& python, const EngineKind& kind, const Environment& environment)
      : python_(python), kind_(kind) {
    // Python imports from the script's folder, and may from the current one. Both are this one.
    const QDir scripts(":/worker");
    for (const QString& name : scripts.entryList())
      if (!home_.isValid() || !QFile::copy(scripts.filePath(name), home_.filePath(name)))
        throw EngineFailure("the temporary folder cannot be written");
    QProcessEnvironment variables = QProcessEnvironment::systemEnvironment();
    for (const auto& [name, value] : environment) variables.insert(name.c_str(), value.c_str());
    // It serves one thread after another, and only through calls that wait.
    process_.moveToThread(nullptr);
    process_.setProcessEnvironment(variables);
    process_.setWorkingDirectory(home_.path());
    process_.setStandardErrorFile(log_.fileName());
    process_.start(python.c_str(), {"-B", "worker.py", std::string(kind.name).c_str()});
    if (!process_.waitForStarted())
      throw EngineFailure(
          fmt::format("{} does not start: {}", python, process_.errorString().toStdString()));
  }

  ~Process() { kill(); }

  bool isAlive() {
    process_.waitForFinished(0);
    return process_.state() == QProcess::Running;
  }

  fs::path newFolder() {
    fs::path folder = QDir(home_.path()).filesystemPath() / fmt::format("model-{}", ++folders_);
    fs::create_directory(folder);
    return folder;
  }

  void send(const Json& request) {
    if (process_.state() != QProcess::Running) return;
    process_.write(
        (request.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n")
            .c_str());
    process_.waitForBytesWritten(0);
  }

  Json receive(int timeoutSeconds, const Progress& progress) {
    constexpr int kPollMs = 25;
    const QDeadlineTimer deadline{std::chrono::seconds(timeoutSeconds)};
    while (!process_.canReadLine()) {
      if (process_.state() != QProcess::Running) giveUp(howItEnded());
      if (deadline.hasExpired())
        giveUp(fmt::format("gave no answer in {} s, and was stopped", timeoutSeconds));
      if (progress.stop.stop_requested()) kill();
      progress.check();
      process_.waitForReadyRead(kPollMs);
    }
    const Json reply =
        Json::parse(process_.readLine().toStdString(), nullptr, /*allow_exceptions=*/false);
    // Such as a greeting from a script that wraps Python.
    if (!reply.is_object()) return receive(timeoutSeconds, progress);
    if (reply.contains("missing")) {
      kill();
      throw EngineFailure(fmt::format("{0} has no {1}. Install it with: {0} -m pip install {2}",
                                      python_, kind_.title, kind_.package));
    }
    logRead_ = log_.size();
    if (reply.contains("error")) fail("{}: {}", kind_.title, reply["error"].get<std::string>());
    return reply.at("result");
  }

 private:
  void kill() {
    process_.kill();
    process_.waitForFinished();
  }

  std::string howItEnded() const {
    const int code = process_.exitCode();
    if (process_.exitStatus() == QProcess::NormalExit)
      return fmt::format("ended with status {}", code);
    return platform::describeCrash(code);
  }

  [[noreturn]] void giveUp(const std::string& what) {
    constexpr qint64 kMostBytes = 1500;
    kill();
    std::string words;
    if (log_.open(QFile::ReadOnly) && log_.seek(std::max(logRead_, log_.size() - kMostBytes)))
      words = log_.readAll().trimmed().toStdString();
    log_.close();
    throw EngineFailure(fmt::format("{} {}{}{}", kind_.title, what,
                                    words.empty() ? "" : ". Its last words:\n", words));
  }

  std::string python_;
  const EngineKind& kind_;
  QTemporaryDir home_{QDir::temp().absoluteFilePath("grapnel-engine")};
  QFile log_{home_.filePath("errors.log")};
  // What lies before this was said about earlier requests.
  qint64 logRead_ = 0;
  QProcess process_;
  int folders_ = 0;
};

struct Worker::Pool {
  std::mutex mutex;
  std::map<std::string, std::unique_ptr<Process>> idle;

  // Never destroyed: a worker sees its input end with the program, and cleans up by itself.
  static Pool& get() {
    static auto* const kPool = new Pool;
    return *kPool;
  }
};

std::shared_ptr<Worker> Worker::borrow(const Engine& engine, const Environment& environment) {
  return std::shared_ptr<Worker>(new Worker(engine, environment));
}

Worker::Worker(Engine engine, const Environment& environment) : engine_(std::move(engine)) {
  const std::string python = findPython(engine_.python);
  key_ = fmt::format("{} {} {}", python, engine_.kind->name, environment);
  {
    Pool& pool = Pool::get();
    const std::scoped_lock lock(pool.mutex);
    process_ = std::move(pool.idle[key_]);
  }
  if (!process_ || !process_->isAlive())
    process_ = std::make_unique<Process>(python, *engine_.kind, environment);
}

Worker::~Worker() {
  if (!process_->isAlive()) return;
  Pool& pool = Pool::get();
  const std::scoped_lock lock(pool.mutex);
  std::swap(pool.idle[key_], process_);
}

std::string Worker::describe(const Progress& progress) {
  const std::string version = ask({{"do", "describe"}}, progress)["version"];
  std::string name = fmt::format("{} {}", engine_.kind->title, version);
  if (engine_.provider.empty()) return name;
  const std::string provider = ask({{"do", "title"}, {"provider", engine_.provider}}, progress);
  return fmt::format("{} on {}", name, provider);
}

Json Worker::ask(const Json& request, const Progress& progress) {
  progress.check();
  process_->send(request);
  return process_->receive(engine_.timeoutSeconds, progress);
}

std::shared_ptr<const fs::path> Worker::makeFolder() {
  return {new fs::path(process_->newFolder()), [self = shared_from_this()](const fs::path* folder) {
            self->process_->send({{"do", "close"}, {"folder", *folder}});
            std::error_code ignored;
            fs::remove_all(*folder, ignored);
            delete folder;
          }};
}

}  // namespace grapnel
