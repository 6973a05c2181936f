#pragma once

#include <QWidget>

#include "views/panels/page.h"

class QVBoxLayout;

namespace grapnel {

// What the window shows while no model is open.
class StartPage : public QWidget {
  Q_OBJECT
 public:
  explicit StartPage(QWidget* parent = nullptr);

  void setRecentFiles(const QStringList& paths);
  Sheet& gallery() const { return *gallery_; }

 signals:
  void commandRequested(grapnel::Command command);
  void requested(grapnel::Request request, const QString& value);

 private:
  QVBoxLayout* recent_;
  Sheet* gallery_;
};

}  // namespace grapnel
