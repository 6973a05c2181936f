#pragma once

#include <QWidget>
#include <map>

#include "views/panels/page.h"
#include "views/theme.h"

class QLabel;

namespace grapnel {

// Lines above the canvas that tell the user something without stopping them.
class Notices : public QWidget {
  Q_OBJECT
 public:
  // A new notice replaces the last one on its topic.
  enum class Topic : std::uint8_t {
    File,
    Reading,
    Flat,
    Training,
    Engine,
    Findings,
    Edit,
    Verify,
    Export
  };
  enum class Tone : std::uint8_t { Plain, Good, Doubtful, Bad };

  explicit Notices(QWidget* parent = nullptr);

  void post(Topic topic, Tone tone, const QString& markup);
  void withdraw(Topic topic);
  void clear();
  // After a change of theme.
  void recolor();
  bool shows(Topic topic) const { return rows_.contains(topic); }

 signals:
  void requested(grapnel::Request request, const QString& value);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  std::map<Topic, std::pair<QWidget*, Tone>> rows_;
  // The theme whose colours the links and buttons have.
  Theme shown_ = theme();
};

}  // namespace grapnel
