#pragma once

#include <QObject>

#include "app/lesson.h"

namespace grapnel {

class CommandActions;
class Document;
class Exports;
class LessonEditor;
class LessonPlayer;
class Notices;
class Stage;
class WorkspaceController;

// Makes and changes the open lesson, and sees to it that it is saved.
class LessonAuthor : public QObject {
  Q_OBJECT
 public:
  LessonAuthor(QWidget& window, const CommandActions& commands, Document& document, Stage& stage,
               LessonPlayer& player, Exports& exports, WorkspaceController& workspace,
               Notices& notices);

  LessonEditor& editor() const { return *editor_; }
  // Fails where the file is no lesson.
  void open(const QString& path);
  // After the current page. With no lesson open, it starts one.
  void addPage();
  // A page that starts from no passes, and asks for a result as good as the present one.
  void addExercise();
  // The one that was last removed.
  void restorePage();
  void save(const std::function<void()>& then = nullptr);
  void saveAs(const std::function<void()>& then = nullptr);
  bool hasUnsavedWork() const;
  // Runs `action` at once if that loses nothing, and else once the user has said what to do.
  void whenSafe(const std::function<void()>& action);
  void close();

 signals:
  void editingChanged(bool editing);
  void fileUsed(const QString& path, const QByteArray& picture);

 private:
  void connectEditor();
  // `edit` gets the lesson and the number of its current page.
  void change(const std::function<void(Lesson&, int&)>& edit);
  void start(Lesson lesson, const QString& path);
  bool canRecord();
  void insert(const LessonPage& added);
  void retake();
  void removePage();
  void choosePage(int page);
  void choosePicture();
  void write(const QString& path, const std::function<void()>& then);

  QWidget& window_;
  Document& document_;
  Stage& stage_;
  LessonPlayer& player_;
  Exports& exports_;
  WorkspaceController& workspace_;
  Notices& notices_;
  LessonEditor* editor_;
  // Empty for one that is new or built in.
  QString path_;
  // The page that the stage is arranging was chosen in the editor.
  bool isChoosing_ = false;
  int revision_ = 0;
  int savedRevision_ = 0;
  std::optional<std::pair<int, LessonPage>> removed_;
};

}  // namespace grapnel
