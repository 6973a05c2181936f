#pragma once

#include <QStringList>

#include "app/exercise.h"
#include "app/model_request.h"
#include "views/canvas/diagram.h"
#include "views/command.h"
#include "views/slides/story.h"

namespace grapnel {

// Each page says all that the window shows, so that a class can go back and forth. It knows steps
// and nodes by their names, so that it outlasts a change to the passes or to the drawing.
struct LessonPage {
  Story story;
  // A small picture of what it shows, in a file's bytes; empty for none.
  QByteArray thumbnail;
  ModelRequest model;
  Pipeline pipeline;

  // "input", "result", a step as RULE or RULE@NODE, or all steps of a rule as RULE*.
  std::string show = "input";
  // The last of a range of steps that starts with `show`, spelled alike; empty for no range.
  std::string until;
  // Where those steps were when the page was made. It decides between steps of one name.
  StepRange near;
  // Unset for that of the step, or else the network's.
  std::optional<std::string> function;
  std::vector<std::string> selection;

  // The nodes to bring into view, each of which may stand for its closed group. With none, it is
  // the selection or the step.
  std::vector<std::string> view;
  // How large they are at most.
  double zoom = 1;
  // Unset to open what the page is about. Its `only` is empty, and the names follow.
  std::optional<Folding> folding;
  std::vector<std::string> only;
  ColorBy colorBy = ColorBy::Category;
  bool sideBySide = false;

  bool showsInspector = false;
  // Its index; unset for that of the selection or the step.
  std::optional<int> inspectorTab;
  // To run once the rest is on show.
  std::vector<Command> commands;
  // Why the commands end early; empty if they do not. The lesson opens all the same.
  std::string refusal;
  std::optional<Exercise> exercise;
};

struct Lesson {
  static constexpr int kVersion = 2;
  static constexpr const char* kEnding = ".lesson";

  QString title;
  QString summary;
  // For its card, in a file's bytes; empty for none.
  QByteArray cover;
  std::vector<LessonPage> pages;

  QByteArray picture() const { return cover.isEmpty() ? pages.front().thumbnail : cover; }
};

Lesson readLesson(const QString& path);
// It holds its pictures, and names its models relative to `folder`.
std::string toJson(const Lesson& lesson, const std::filesystem::path& folder);
// The built-in ones, and then those in grapnel/lessons of the user's and the system's data folders.
QStringList lessonFiles();

}  // namespace grapnel
