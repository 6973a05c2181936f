#pragma once

#include <QWidget>
#include <vector>

#include "views/panels/page.h"
#include "views/theme.h"

class QLabel;
class QToolButton;

namespace grapnel {

// A line above the canvas that tells the user something without stopping them. Of several notices,
// it shows the most urgent, and has a button for the others.
class Notices : public QWidget {
  Q_OBJECT
 public:
  // A new notice replaces the last one on its topic. Those before `File` are about the model as it
  // is, and the others about something that has just happened.
  enum class Topic : std::uint8_t {
    Engine,
    Training,
    Conversion,
    Findings,
    Reading,
    Flat,
    File,
    Edit,
    Verify,
    Refusal,
    Export,
    Lesson
  };
  enum class Tone : std::uint8_t { Plain, Good, Doubtful, Bad };

  explicit Notices(QWidget* parent = nullptr);

  // `details` is the markup of a page that a link opens.
  void post(Topic topic, Tone tone, const QString& markup, const QString& details = {});
  void withdraw(Topic topic);
  void clear();
  // Shows only what has just happened, as in front of an audience.
  void setQuiet(bool quiet);
  // After a change of theme.
  void recolor();
  // Whether it has one, in front or not.
  bool shows(Topic topic) const;
  // Of the one in front.
  Tone tone() const { return notices_.empty() ? Tone::Plain : notices_.front().tone; }

 signals:
  void requested(grapnel::Request request, const QString& value);
  void detailsRequested(const QString& markup);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  struct Notice {
    Topic topic;
    Tone tone;
    QString markup;
    QString details;

    // The least comes first.
    int rank() const;
  };

  void showFront();

  std::vector<Notice> notices_;
  bool quiet_ = false;
  QLabel* label_;
  QToolButton* others_;
  // The theme whose colours the links and buttons have.
  Theme shown_ = theme();
};

}  // namespace grapnel
