#include "views/theme.h"

#include <QApplication>
#include <QPalette>
#include <array>

namespace grapnel {
namespace {

Theme makeTheme(bool dark) {
  const auto pick = [dark](QRgb light, QRgb night) { return QColor(dark ? night : light); };
  return {.dark = dark,
          .window = pick(0xf3f4f7, 0x1c1f26),
          .surface = pick(0xffffff, 0x252932),
          .canvas = pick(0xfafbfc, 0x15171c),
          .border = pick(0xd7dbe2, 0x3a404c),
          .text = pick(0x1d2330, 0xe4e7ed),
          .muted = pick(0x646d7e, 0x9aa3b4),
          .accent = pick(0x3b5bdb, 0x7c9bff),
          .edge = pick(0x8a93a3, 0x717a8c),
          .channelsLast = pick(0x0072b2, 0x56b4e9),
          .channelsFirst = pick(0xc45200, 0xf5944d),
          .added = pick(0x00875f, 0x2fc795),
          .removed = pick(0xc92a55, 0xff6b8f),
          .changed = pick(0xb07d00, 0xf0c431)};
}

Theme& currentTheme() {
  static Theme current = makeTheme(false);
  return current;
}

QPalette paletteOf(const Theme& colors) {
  QPalette palette(colors.surface, colors.window);
  for (const auto role :
       {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
    palette.setColor(role, colors.text);
    palette.setColor(QPalette::Disabled, role, blend(colors.text, colors.window, 0.6));
  }
  for (const auto role : {QPalette::Base, QPalette::ToolTipBase})
    palette.setColor(role, colors.surface);
  palette.setColor(QPalette::AlternateBase, blend(colors.surface, colors.window, 0.6));
  palette.setColor(QPalette::PlaceholderText, colors.muted);
  palette.setColor(QPalette::Link, colors.accent);
  palette.setColor(QPalette::Highlight, blend(colors.surface, colors.accent, 0.22));
  palette.setColor(QPalette::HighlightedText, colors.text);
  return palette;
}

QString styleSheetOf(const Theme& colors) {
  return QString(R"(
    QMainWindow::separator, QSplitter::handle { background: %1; width: 1px; height: 1px; }
    QToolBar { border: none; border-bottom: 1px solid %1; padding: 3px; spacing: 4px; background: %4; }
    QToolBar#transport { border: none; padding: 1px; }
    QTabBar QToolButton#ScrollLeftButton, QTabBar QToolButton#ScrollRightButton { padding: 0; border-radius: 0; background: %4; }
    QToolButton { border: none; border-radius: 5px; padding: 4px 7px; }
    QToolButton:hover, QToolButton:focus, QToolButton:checked { background: %1; }
    QToolButton[link="true"] { color: %3; }
    QPushButton { border: 1px solid %1; border-radius: 5px; padding: 4px 12px; background: %2; }
    QPushButton:hover, QPushButton:focus, QPushButton:default { border-color: %3; }
    QPushButton:pressed { background: %1; }
    QPushButton[primary="true"]:enabled { border-color: %3; background: %3; color: %2; }
    QToolButton::menu-indicator { image: none; }
    QAbstractItemView, QTextBrowser, QTabWidget::pane { border: none; }
    QHeaderView::section { background: %2; color: %5; border: none; border-bottom: 1px solid %1; padding: 4px 6px; }
    QHeaderView::up-arrow, QHeaderView::down-arrow { subcontrol-origin: padding; subcontrol-position: center right; width: 9px; height: 7px; }
    QTreeView::item { padding: 2px 0; }
    QTabBar::tab { padding: 5px 12px; border: none; border-bottom: 2px solid transparent; color: %5; }
    QTabBar::tab:selected { border-bottom-color: %3; color: %6; }
    QTabBar[shut="true"]::tab:selected { border-bottom-color: transparent; color: %5; }
    QLineEdit, QPlainTextEdit { border: 1px solid %1; border-radius: 5px; padding: 4px 6px; background: %2; }
    QLineEdit:focus, QPlainTextEdit:focus { border-color: %3; }
    QCheckBox::indicator:unchecked { border: 1px solid %5; border-radius: 2px; background: %2; width: 12px; height: 12px; }
    QStatusBar { border-top: 1px solid %1; }
    QDockWidget::title { background: %4; padding: 4px; }
    QStatusBar::item { border: none; }
    QScrollBar { background: %2; border: none; }
    QScrollBar:vertical { width: 10px; }
    QScrollBar:horizontal { height: 10px; }
    QScrollBar::handle { background: %1; border-radius: 3px; margin: 2px; min-height: 24px; min-width: 6px; }
    QScrollBar::add-line, QScrollBar::sub-line, QScrollBar::add-page, QScrollBar::sub-page { background: none; width: 0; height: 0; }
    QLabel[muted="true"] { color: %5; }
    QToolTip { border: 1px solid %1; background: %2; color: %6; padding: 4px; }
  )")
      .arg(colors.border.name(), colors.surface.name(), colors.accent.name(), colors.window.name(),
           colors.muted.name(), colors.text.name());
}

}  // namespace

QColor Theme::of(Layout layout) const {
  if (layout == Layout::Unknown) return edge;
  return layout == Layout::ChannelsLast ? channelsLast : channelsFirst;
}

QColor Theme::of(Category category) {
  // In the order of Category.
  static constexpr auto kColors = std::to_array<QRgb>(
      {0x434b5c, 0x6b7280, 0x33559c, 0x4b4ba8, 0x1f7268, 0x94404f, 0x55752b, 0x565f70, 0x2b6f8a,
       0x7d6444, 0x9a5416, 0x70508c, 0x8c4a7c, 0x62697a, 0xa1342c});
  return {kColors.at(static_cast<std::size_t>(category))};
}

const Theme& theme() { return currentTheme(); }

void setDarkTheme(bool dark) {
  constexpr int kTextPixels = 13;
  currentTheme() = makeTheme(dark);
  auto* application = qobject_cast<QApplication*>(QCoreApplication::instance());
  if (!application) return;
  if (application->styleSheet().isEmpty()) QApplication::setStyle("Fusion");
  QApplication::setFont(uiFont(kTextPixels));
  QApplication::setPalette(paletteOf(theme()));
  application->setStyleSheet(styleSheetOf(theme()));
}

QFont uiFont(int pixels, QFont::Weight weight) {
  QFont font(QStringList{"Inter", "sans-serif"});
  font.setPixelSize(pixels);
  font.setWeight(weight);
  // Hinted letters would change their widths as the canvas zooms.
  font.setHintingPreference(QFont::PreferVerticalHinting);
  // Kerning and ligatures took over half of a step's time. Scripts that need shaping still get it.
  font.setStyleStrategy(
      static_cast<QFont::StyleStrategy>(QFont::PreferNoShaping | QFont::NoSubpixelAntialias));
  return font;
}

QColor blend(const QColor& from, const QColor& to, double share) {
  const auto mix = [share](int a, int b) { return qRound(a + (b - a) * share); };
  return {mix(from.red(), to.red()), mix(from.green(), to.green()), mix(from.blue(), to.blue())};
}

}  // namespace grapnel
