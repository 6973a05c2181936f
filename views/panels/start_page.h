#pragma once

#include <QStackedWidget>

#include "views/panels/card.h"

class QGridLayout;
class QLineEdit;

namespace grapnel {

// What the window shows while no model is open: cards, and behind them the gallery of examples.
class StartPage : public QStackedWidget {
  Q_OBJECT
 public:
  struct Shelf {
    QString title;
    std::vector<Card> cards;
  };
  using Shelves = std::function<std::vector<Shelf>()>;
  // Gives the markup of the examples that match some words.
  using Search = std::function<QString(const QString& words)>;

  StartPage(Shelves shelves, Search search);

  // Its contents are made only then, since a tab that opens a model never needs them.
  void showCards();
  void showGallery();
  // After a change of theme.
  void redraw();

 signals:
  void commandRequested(grapnel::Command command);
  void requested(grapnel::Request request, const QString& value);

 private:
  QLayout* makeWelcome();
  void addShelf(QGridLayout& grid, const Shelf& shelf, bool isLast);

  Shelves shelves_;
  Search search_;
  // Null until they are first shown.
  QWidget* cards_ = nullptr;
  QWidget* gallery_ = nullptr;
  Sheet* examples_ = nullptr;
  QLineEdit* words_ = nullptr;
};

}  // namespace grapnel
