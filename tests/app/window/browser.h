#pragma once

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <QProcess>
#include <QTest>

#include "tests/support/scratch.h"

namespace grapnel::test {

// A headless Chromium that shows one local file, and can look up no host.
class Browser {
 public:
  explicit Browser(const std::string& page) {
    // Chromium's sandbox is not for root, so another user must be able to read all of this.
    std::filesystem::permissions(home_.path(""), std::filesystem::perms::all);
    const std::string file = home_.write("page.html", page);
    std::filesystem::permissions(file, std::filesystem::perms::others_read,
                                 std::filesystem::perm_options::add);
    process_.setChildProcessModifier([] {
      constexpr int kNobody = 65534;
      if (geteuid() == 0 && (setgid(kNobody) != 0 || setuid(kNobody) != 0)) _exit(1);
    });
    process_.setWorkingDirectory(home_.path("").c_str());
    // It reads requests from the descriptor 3, and answers on 4.
    process_.start(
        "sh",
        {"-c",
         "exec env -i HOME=\"$PWD\" PATH=\"$PATH\" chromium --headless --remote-debugging-pipe "
         "--user-data-dir=profile "
         "--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' 3<&0 4>&1 >&2"});
    const auto target = call("Target.createTarget", {{"url", "file://" + file}}).at("targetId");
    session_ =
        call("Target.attachToTarget", {{"targetId", target}, {"flatten", true}}).at("sessionId");
    const auto isLoaded = [this] {
      return evaluate("location.protocol + document.readyState") == "file:complete";
    };
    if (!QTest::qWaitFor(isLoaded, kPatienceMs)) qFatal("The page does not load.");
  }
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser() {
    process_.closeWriteChannel();
    process_.waitForFinished();
  }

  QString evaluate(const std::string& expression) {
    const auto answer = call("Runtime.evaluate", {{"expression", "String(" + expression + ")"}});
    return QString::fromStdString(answer.value("/result/value"_json_pointer, ""));
  }
  void press(const char* key) {
    call("Input.dispatchKeyEvent", {{"type", "keyDown"}, {"key", key}});
  }

 private:
  static constexpr int kPatienceMs = 60'000;

  nlohmann::json call(const char* method, const nlohmann::json& parameters) {
    nlohmann::json request{{"id", ++requests_}, {"method", method}, {"params", parameters}};
    if (!session_.empty()) request["sessionId"] = session_;
    process_.write(QByteArray::fromStdString(request.dump()) + '\0');
    while (true) {
      while (!(unread_ += process_.readAllStandardOutput()).contains('\0'))
        if (!process_.waitForReadyRead(kPatienceMs))
          qFatal("Chromium does not answer. ./dev test installs it.\n%s",
                 process_.readAllStandardError().constData());
      const auto message = nlohmann::json::parse(unread_.constData());
      unread_.remove(0, unread_.indexOf('\0') + 1);
      if (message.value("id", 0) == requests_)
        return message.value("result", nlohmann::json::object());
    }
  }

  Scratch home_;
  QProcess process_;
  QByteArray unread_;
  std::string session_;
  int requests_ = 0;
};

}  // namespace grapnel::test
