#include "app/window/lesson_author.h"

#include <QFileInfo>

#include "app/window/exports.h"
#include "app/window/lesson_player.h"
#include "app/window/stage.h"
#include "app/window/workspace_controller.h"
#include "core/files/paths.h"
#include "views/command_actions.h"
#include "views/icons.h"
#include "views/panels/lesson_editor.h"
#include "views/panels/lesson_panel.h"
#include "views/text.h"

namespace grapnel {

LessonAuthor::LessonAuthor(QWidget& window, const CommandActions& commands, Document& document,
                           Stage& stage, LessonPlayer& player, Exports& exports,
                           WorkspaceController& workspace, Notices& notices)
    : window_(window),
      document_(document),
      stage_(stage),
      player_(player),
      exports_(exports),
      workspace_(workspace),
      notices_(notices),
      editor_(new LessonEditor) {
  connect(&player, &LessonPlayer::changed, this, [this] {
    const Lesson& lesson = player_.lesson();
    std::vector<LessonEditor::Entry> entries;
    entries.reserve(lesson.pages.size());
    for (const LessonPage& page : lesson.pages) entries.push_back({page.story, page.thumbnail});
    editor_->setLesson(lesson.title, std::move(entries), player_.page());
  });
  connect(&player, &LessonPlayer::teachingChanged, this, [this](bool teaching) {
    if (!teaching) emit editingChanged(false);
  });
  // A page that was written by hand gets its thumbnail once it is seen.
  connect(&stage, &Stage::arranged, this, [this] {
    if (!std::exchange(isChoosing_, false) || !player_.isTeaching()) return;
    Lesson lesson = player_.lesson();
    QByteArray& thumbnail = lesson.pages[player_.page()].thumbnail;
    if (!thumbnail.isEmpty()) return;
    thumbnail = stage_.thumbnail();
    player_.revise(std::move(lesson), player_.page());
  });
  connect(&player.panel(), &LessonPanel::closed, this, &LessonAuthor::close);
  connect(&player.panel(), &LessonPanel::editRequested, this,
          [this] { emit editingChanged(true); });
  connect(editor_, &LessonEditor::commandRequested, &commands, &CommandActions::run);
  connect(editor_, &LessonEditor::presentationRequested, this, [this, &commands] {
    choosePage(0);
    commands.run(Command::Present);
  });
  connectEditor();
}

void LessonAuthor::connectEditor() {
  connect(editor_, &LessonEditor::closed, this, &LessonAuthor::close);
  connect(editor_, &LessonEditor::pageChosen, this, &LessonAuthor::choosePage);
  connect(editor_, &LessonEditor::retakeRequested, this, &LessonAuthor::retake);
  connect(editor_, &LessonEditor::removalRequested, this, &LessonAuthor::removePage);
  connect(editor_, &LessonEditor::pictureRequested, this, &LessonAuthor::choosePicture);
  connect(editor_, &LessonEditor::titleEdited, this, [this](const QString& title) {
    change([&](Lesson& lesson, int&) { lesson.title = title; });
  });
  connect(editor_, &LessonEditor::storyEdited, this, [this](const Story& story) {
    change([&](Lesson& lesson, int& page) { lesson.pages[page].story = story; });
  });
  connect(editor_, &LessonEditor::moved, this, [this](int from, int to) {
    change([=](Lesson& lesson, int& page) {
      const LessonPage moved = lesson.pages[from];
      lesson.pages.erase(lesson.pages.begin() + from);
      lesson.pages.insert(lesson.pages.begin() + to, moved);
      page = to;
    });
  });
}

void LessonAuthor::open(const QString& path) { start(readLesson(path), path); }

void LessonAuthor::start(Lesson lesson, const QString& path) {
  const auto lost = std::ranges::find_if(lesson.pages, [](const LessonPage& page) {
    return !page.model.path.empty() && !isFile(page.model.path) && !isFolder(page.model.path);
  });
  if (lost != lesson.pages.end()) {
    const PathChosen found = [this, lesson, path, old = lost->model.path](const QString& model) {
      Lesson moved = lesson;
      for (LessonPage& page : moved.pages)
        if (page.model.path == old) page.model.path = model.toStdString();
      start(std::move(moved), path);
    };
    return askQuestion(window_,
                       "The lesson is about " + qt(lost->model.path) +
                           ", which is not there. If it has moved, say where.",
                       {{"Find the Model…", [this, path, found] {
                           askToOpen(window_, "Find the Model", path, modelFilters(), found);
                         }}});
  }
  path_ = path.startsWith(":/") ? "" : QFileInfo(path).absoluteFilePath();
  savedRevision_ = revision_;
  if (!path_.isEmpty()) emit fileUsed(path_, lesson.picture());
  player_.start(std::move(lesson));
}

void LessonAuthor::change(const std::function<void(Lesson&, int&)>& edit) {
  Lesson lesson = player_.lesson();
  int page = player_.page();
  edit(lesson, page);
  ++revision_;
  player_.revise(std::move(lesson), page);
}

bool LessonAuthor::canRecord() {
  if (stage_.isReady()) return true;
  notices_.post(Notices::Topic::Lesson, Notices::Tone::Plain,
                "The drawing is still being worked out. Try again in a moment.");
  return false;
}

void LessonAuthor::addPage() {
  if (canRecord()) insert(stage_.record());
}

void LessonAuthor::addExercise() {
  if (!canRecord() || document_.isComparison()) return;
  const Pipeline& chosen = document_.pipeline();
  LessonPage page{.story = {"Exercise",
                            "Choose the target and the passes in the toolbar, until the result "
                            "meets the goals below."},
                  .thumbnail = stage_.thumbnail(),
                  .model = document_.request(),
                  .pipeline = {.passes = std::vector<std::string>(),
                               .keep = chosen.keep,
                               .samples = chosen.samples,
                               .edits = chosen.edits},
                  .exercise = exerciseToReach(document_.optimization()->history.result())};
  const Exercise start = exerciseToReach(document_.optimization()->history.edited());
  if (start.mostNodes <= page.exercise->mostNodes &&
      start.mostTransposes <= page.exercise->mostTransposes)
    return notices_.post(Notices::Topic::Lesson, Notices::Tone::Plain,
                         "That would be no exercise, since the result has no fewer nodes or "
                         "transposes than the input. First choose passes that remove some.");
  page.exercise->solution = chosen;
  insert(page);
}

void LessonAuthor::insert(const LessonPage& added) {
  notices_.withdraw(Notices::Topic::Lesson);
  if (!player_.isTeaching()) path_.clear();
  change([&](Lesson& lesson, int& page) {
    if (lesson.pages.empty()) lesson.title = "A tour of " + nameOfModel(document_.request());
    page = lesson.pages.empty() ? 0 : page + 1;
    lesson.pages.insert(lesson.pages.begin() + page, added);
  });
  emit editingChanged(true);
}

void LessonAuthor::retake() {
  if (!canRecord()) return;
  change([this](Lesson& lesson, int& page) {
    const LessonPage old = std::exchange(lesson.pages[page], stage_.record());
    lesson.pages[page].story = old.story;
    lesson.pages[page].exercise = old.exercise;
  });
}

void LessonAuthor::removePage() {
  if (player_.lesson().pages.size() < 2) return;
  const LessonPage removed = player_.lesson().pages[player_.page()];
  removed_ = {player_.page(), removed};
  change([](Lesson& lesson, int& page) {
    lesson.pages.erase(lesson.pages.begin() + page);
    page = std::min<int>(page, std::ssize(lesson.pages) - 1);
  });
  notices_.post(Notices::Topic::Lesson, Notices::Tone::Plain,
                "Removed the page “" + removed.story.title.toHtmlEscaped() + "”. &nbsp; " +
                    Page::link(Command::RestorePage, "Put it back"));
}

void LessonAuthor::restorePage() {
  notices_.withdraw(Notices::Topic::Lesson);
  const auto removed = std::exchange(removed_, std::nullopt);
  if (!removed) return;
  change([&](Lesson& lesson, int& page) {
    page = std::min<int>(removed->first, std::ssize(lesson.pages));
    lesson.pages.insert(lesson.pages.begin() + page, removed->second);
  });
}

// A page brings its own edits, so those that no page has would be lost.
void LessonAuthor::choosePage(int page) {
  isChoosing_ = true;
  const std::vector<HandEdit>& edits = document_.pipeline().edits;
  const auto hasThem = [&](const LessonPage& one) { return one.pipeline.edits == edits; };
  if (edits.empty() || std::ranges::any_of(player_.lesson().pages, hasThem))
    return player_.turnTo(page);
  player_.revise(Lesson(player_.lesson()), page);
  workspace_.whenSafe([this, page] { player_.turnTo(page); });
}

void LessonAuthor::choosePicture() {
  askToOpen(
      window_, "Choose a Picture for the Page", qt(document_.request().path),
      {"Pictures (*.png *.jpg *.jpeg *.svg)"}, [this](const QString& path) {
        const QByteArray picture = readPicture(path);
        if (picture.isEmpty())
          return showError(window_, path +
                                        " is no picture, or is too large. Choose a PNG, JPEG or "
                                        "SVG file of at most 16 MB.");
        change([&](Lesson& lesson, int& page) { lesson.pages[page].story.picture = picture; });
      });
}

void LessonAuthor::save(const std::function<void()>& then) {
  path_.isEmpty() ? saveAs(then) : write(path_, then);
}

void LessonAuthor::saveAs(const std::function<void()>& then) {
  askToSave(window_, "Save the Lesson", exports_.proposal("tour"),
            {QString("Lesson (*%1)").arg(Lesson::kEnding)},
            [this, then](const QString& path) { write(path, then); });
}

void LessonAuthor::write(const QString& path, const std::function<void()>& then) {
  const Lesson& lesson = player_.lesson();
  exports_.write(
      "the lesson", path,
      [lesson](const Progress&, const std::filesystem::path& file) {
        return toJson(lesson, std::filesystem::absolute(file).parent_path());
      },
      [this, revision = revision_, picture = lesson.picture(), then](const QString& written) {
        path_ = written;
        savedRevision_ = revision;
        emit fileUsed(written, picture);
        if (then) then();
      });
}

bool LessonAuthor::hasUnsavedWork() const {
  return player_.isTeaching() && revision_ != savedRevision_;
}

void LessonAuthor::whenSafe(const std::function<void()>& action) {
  if (!hasUnsavedWork()) return action();
  askQuestion(window_,
              "Save the lesson “" + player_.lesson().title +
                  "”? Your changes to its pages are lost unless you do.",
              {{"Save", [this, action] { save(action); }}, {"Discard", action}});
}

void LessonAuthor::close() {
  whenSafe([this] {
    removed_.reset();
    notices_.withdraw(Notices::Topic::Lesson);
    player_.stop();
  });
}

}  // namespace grapnel
