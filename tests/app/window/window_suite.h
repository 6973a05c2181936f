#pragma once

#include "tests/app/window/window_driver.h"

namespace grapnel::test {

// Gives each test a folder and a window of its own.
class WindowSuite : public QObject {
  Q_OBJECT

  QSize size_;

 protected:
  static constexpr QSize kLaptop{1366, 768};

  // Without a size, the window has the driver's.
  explicit WindowSuite(QSize size = {}) : size_(size) {}

  std::unique_ptr<WindowScratch> folder_;
  std::unique_ptr<WindowDriver> user_;

 private slots:
  void init() {
    folder_ = std::make_unique<WindowScratch>();
    user_ = std::make_unique<WindowDriver>();
    if (!size_.isValid()) return;
    user_->window.resize(size_);
    user_->settle();
  }
  void cleanup() { user_.reset(); }
};

}  // namespace grapnel::test
