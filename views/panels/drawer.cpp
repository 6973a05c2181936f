#include "views/panels/drawer.h"

#include <QStyle>
#include <QTabBar>

namespace grapnel {

Drawer::Drawer(QWidget* parent) : QTabWidget(parent) {
  setObjectName("drawer");
  connect(this, &QTabWidget::tabBarClicked, this, [this](int tab) {
    if (tab >= 0) setOpen(!open_ || tab != currentIndex());
  });
  connect(this, &QTabWidget::currentChanged, this, [this] {
    if (isVisible()) setOpen(true);
  });
}

void Drawer::openAt(QWidget* page) {
  setCurrentWidget(page);
  setOpen(true);
  emit wanted();
}

void Drawer::setOpen(bool open) {
  const bool wasOpen = std::exchange(open_, open);
  const int tabs = tabBar()->sizeHint().height();
  setMinimumHeight(tabs);
  setMaximumHeight(open ? QWIDGETSIZE_MAX : tabs);
  tabBar()->setProperty("shut", !open);
  tabBar()->style()->polish(tabBar());
  if (open && !wasOpen) emit opened();
  if (!open && wasOpen) emit wasShut();
}

void Drawer::showEvent(QShowEvent* event) {
  QTabWidget::showEvent(event);
  setOpen(open_);
}

}  // namespace grapnel
