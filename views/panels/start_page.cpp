#include "views/panels/start_page.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollArea>
#include <QToolButton>

#include "core/formats/formats.h"
#include "views/command.h"
#include "views/icons.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

QLabel* startLabel(const QString& text, const QFont& font, bool muted) {
  auto* label = new QLabel(text);
  label->setFont(font);
  label->setProperty("muted", muted);
  return label;
}

// A column in the middle of the page, which a wide screen does not stretch.
QVBoxLayout& centredColumn(QWidget& page, int widest) {
  auto* middle = new QWidget;
  middle->setMaximumWidth(widest);
  auto* row = new QHBoxLayout(&page);
  row->setContentsMargins(32, 16, 32, 16);
  row->addStretch();
  row->addWidget(middle, 1);
  row->addStretch();
  auto* column = new QVBoxLayout(middle);
  column->setContentsMargins({});
  return *column;
}

}  // namespace

StartPage::StartPage(Shelves shelves, Search search)
    : shelves_(std::move(shelves)), search_(std::move(search)) {}

QLayout* StartPage::makeWelcome() {
  auto* mark = new QLabel;
  mark->setPixmap(logo().pixmap(60));
  auto* name = new QVBoxLayout;
  name->setSpacing(0);
  name->addWidget(startLabel("Grapnel", uiFont(28, QFont::DemiBold), false));
  name->addWidget(startLabel("See what an optimizer does to a graph, one rewrite at a time.",
                             uiFont(14), true));
  auto* buttons = new QHBoxLayout;
  buttons->addStretch();
  for (const auto& [text, command] :
       {std::pair{"Open a Model…", Command::Open}, {"Open a Folder…", Command::OpenFolder}}) {
    auto* button = new QPushButton(text);
    button->setMinimumSize(160, 36);
    button->setProperty("primary", command == Command::Open);
    connect(button, &QPushButton::clicked, this,
            [this, wanted = command] { emit commandRequested(wanted); });
    buttons->addWidget(button);
  }
  auto* opening = new QVBoxLayout;
  opening->addLayout(buttons);
  opening->addWidget(startLabel(qt("or drop an " + alternatives(modelExtensions()) + " file here"),
                                uiFont(12), true),
                     0, Qt::AlignRight);
  auto* row = new QHBoxLayout;
  row->setSpacing(12);
  row->addWidget(mark);
  row->addLayout(name, 1);
  row->addLayout(opening);
  return row;
}

void StartPage::addShelf(QGridLayout& grid, const Shelf& shelf, bool isLast) {
  constexpr int kColumns = 4;
  if (shelf.cards.empty()) return;
  auto* head = new QHBoxLayout;
  head->addWidget(startLabel(shelf.title, uiFont(15, QFont::DemiBold), false), 1);
  if (isLast) {
    auto* more = new QToolButton;
    more->setObjectName("showGallery");
    more->setProperty("link", true);
    more->setText("The gallery: a tiny graph for each rule  ›");
    connect(more, &QToolButton::clicked, this, &StartPage::showGallery);
    head->addWidget(more);
  }
  head->setContentsMargins(0, 10, 0, 0);
  const int top = grid.rowCount();
  grid.addLayout(head, top, 0, 1, kColumns);
  for (int index = 0; index < kColumns; ++index) grid.setColumnStretch(index, 1);
  for (int index = 0; const Card& card : shelf.cards) {
    auto* button = new CardButton(card);
    connect(button, &CardButton::clicked, this,
            [this, card] { emit requested(card.request, card.value); });
    grid.addWidget(button, top + 1 + index / kColumns, index % kColumns);
    ++index;
  }
}

void StartPage::showCards() {
  if (cards_) return setCurrentWidget(cards_);
  auto* page = new QWidget;
  QVBoxLayout& column = centredColumn(*page, 1560);
  column.addStretch(1);
  column.addLayout(makeWelcome());
  auto* grid = new QGridLayout;
  grid->setSpacing(10);
  column.addLayout(grid);
  for (const std::vector<Shelf> shelves = shelves_(); const Shelf& shelf : shelves)
    addShelf(*grid, shelf, &shelf == &shelves.back());
  column.addStretch(2);
  auto* scroller = new QScrollArea;
  scroller->setFrameShape(QFrame::NoFrame);
  scroller->setWidgetResizable(true);
  scroller->setWidget(page);
  setCurrentIndex(addWidget(cards_ = scroller));
}

void StartPage::showGallery() {
  if (!gallery_) {
    addWidget(gallery_ = new QWidget);
    auto* back = new QToolButton;
    back->setText("‹  Start page");
    back->setProperty("link", true);
    words_ = new QLineEdit;
    words_->setObjectName("gallerySearch");
    words_->setPlaceholderText("Search for an op, a rule or a word, such as softmax or fuse");
    words_->setClearButtonEnabled(true);
    examples_ = new Sheet;
    examples_->setObjectName("gallery");
    examples_->document()->setDocumentMargin(24);
    QVBoxLayout& column = centredColumn(*gallery_, 900);
    column.addWidget(back);
    column.addWidget(startLabel("The gallery", uiFont(24, QFont::DemiBold), false));
    column.addWidget(startLabel(
        "Each rule has a tiny graph that it rewrites, and a twin that it must leave alone.",
        uiFont(14), true));
    column.addSpacing(6);
    column.addWidget(words_);
    column.addWidget(examples_, 1);
    connect(back, &QToolButton::clicked, this, &StartPage::showCards);
    connect(words_, &QLineEdit::textChanged, this, &StartPage::redraw);
    connect(examples_, &Sheet::requested, this, &StartPage::requested);
    redraw();
  }
  setCurrentWidget(gallery_);
  words_->setFocus();
}

void StartPage::redraw() {
  if (examples_) examples_->setPage([this] { return search_(words_->text()); });
}

}  // namespace grapnel
