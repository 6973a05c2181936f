#include "views/panels/start_page.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QToolButton>

#include "core/formats/formats.h"
#include "views/command.h"
#include "views/icons.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {

StartPage::StartPage(QWidget* parent)
    : QWidget(parent), recent_(new QVBoxLayout), gallery_(new Sheet) {
  auto* column = new QVBoxLayout;
  auto* halves = new QHBoxLayout(this);
  halves->setContentsMargins({});
  halves->addLayout(column, 1);
  halves->addWidget(gallery_, 1);
  gallery_->setObjectName("gallery");
  gallery_->setMaximumWidth(760);
  gallery_->document()->setDocumentMargin(32);
  connect(gallery_, &Sheet::requested, this, &StartPage::requested);

  const auto addLabel = [&](const QString& text, const QFont& font, bool muted) {
    auto* label = new QLabel(text);
    label->setFont(font);
    label->setProperty("muted", muted);
    column->addWidget(label, 0, Qt::AlignHCenter);
    return label;
  };
  column->addStretch(2);
  addLabel("", {}, false)->setPixmap(logo().pixmap(84));
  addLabel("Grapnel", uiFont(32, QFont::DemiBold), false);
  addLabel("See what an optimizer does to a graph, one rewrite at a time.", uiFont(15), true);
  column->addSpacing(20);

  auto* buttons = new QHBoxLayout;
  buttons->addStretch();
  for (const auto& [text, command] :
       {std::pair{"Open a Model…", Command::Open}, {"Open a Folder…", Command::OpenFolder}}) {
    auto* button = new QPushButton(text);
    button->setMinimumSize(170, 36);
    connect(button, &QPushButton::clicked, this,
            [this, wanted = command] { emit commandRequested(wanted); });
    buttons->addWidget(button);
  }
  buttons->addStretch();
  column->addLayout(buttons);
  addLabel(
      qt("or drop an " + alternatives(modelExtensions()) + " file or a SavedModel folder here"),
      uiFont(13), true);
  column->addSpacing(20);
  recent_->setSpacing(0);
  column->addLayout(recent_);
  column->addStretch(3);
}

void StartPage::setRecentFiles(const QStringList& paths) {
  constexpr int kWidest = 520;
  while (const std::unique_ptr<QLayoutItem> item{recent_->takeAt(0)}) item->widget()->deleteLater();
  for (const QString& path : paths) {
    auto* button = new QToolButton;
    button->setText(fontMetrics().elidedText(path, Qt::ElideLeft, kWidest).replace('&', "&&"));
    connect(button, &QToolButton::clicked, this,
            [this, path] { emit requested(Request::OpenFile, path); });
    recent_->addWidget(button, 0, Qt::AlignHCenter);
  }
}

}  // namespace grapnel
