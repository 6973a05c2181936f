#pragma once

#include <QStringList>

#include "app/model_request.h"
#include "views/command.h"

namespace grapnel {

// Each page says all that the window shows, so that a class can go back and forth.
struct LessonPage {
  QString title;
  // Markdown.
  QString text;
  // The path of an SVG file; empty for none.
  QString picture;
  ModelRequest model;
  Pipeline pipeline;
  // "input", "result", a step as RULE or RULE@NODE, or all steps of a rule as RULE*.
  std::string show;
  std::vector<std::string> selection;
  // Whether it points at the inspector, which a presentation otherwise hides.
  bool showsInspector = false;
  // To run once the rest is on show.
  std::vector<Command> commands;
  // Why the commands end early; empty if they do not. The lesson opens all the same.
  std::string refusal;
};

struct Lesson {
  static constexpr int kVersion = 1;
  static constexpr const char* kEnding = ".lesson";

  QString title;
  QString summary;
  std::vector<LessonPage> pages;
};

Lesson readLesson(const QString& path);
// The built-in ones, and then those in grapnel/lessons of the user's and the system's data folders.
QStringList lessonFiles();

}  // namespace grapnel
