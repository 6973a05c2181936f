#pragma once

#include <QTabWidget>

namespace grapnel {

// Tabs that leave their room to the canvas until one is wanted. A click on the open tab shuts it.
class Drawer : public QTabWidget {
  Q_OBJECT

 public:
  explicit Drawer(QWidget* parent = nullptr);

  void openAt(QWidget* page);
  void shut() { setOpen(false); }
  bool isOpen() const { return open_; }

 signals:
  void opened();
  void wasShut();
  // A page has been asked for, whether or not the drawer was open.
  void wanted();

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void setOpen(bool open);

  bool open_ = false;
};

}  // namespace grapnel
