#include "app/lesson.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <QDir>
#include <QMimeDatabase>
#include <QStandardPaths>
#include <algorithm>

#include "app/gallery/gallery.h"
#include "app/stored.h"
#include "core/files/json.h"
#include "core/graph/transformed.h"
#include "kernels/error.h"
#include "passes/pipelines/edits.h"
#include "views/icons.h"
#include "views/text.h"

// Resources in a static library load only when named, and from outside any namespace.
static void loadLessons() { Q_INIT_RESOURCE(lessons); }

namespace grapnel {

namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using Strings = std::vector<std::string>;

// A lesson is someone else's file, so it may only show and measure.
constexpr std::array kAllowed{Command::Fit,       Command::ShowFindings,  Command::ShowWhyNot,
                              Command::TimeNorms, Command::RunLab,        Command::CompareLayouts,
                              Command::Verify,    Command::ShowValues,    Command::MeasureAccuracy,
                              Command::TimeModel, Command::ShowTransposes};

// In the order of ColorBy and of Inspector::Tab.
constexpr std::array<std::string_view, 7> kColorings{"category", "layout", "type", "device",
                                                     "bytes",    "time",   "error"};
constexpr std::array<std::string_view, 3> kInspectorTabs{"node", "step", "model"};

void readCommands(const Strings& names, LessonPage& page) {
  std::array<std::string_view, kAllowed.size()> choices;
  std::ranges::transform(kAllowed, choices.begin(),
                         [](Command command) { return infoOf(command).name; });
  for (const std::string& name : names) {
    const std::optional<Command> command = commandNamed(name);
    if (!command || std::ranges::count(kAllowed, *command) == 0) {
      page.refusal =
          fmt::format("the lesson runs {}: choose from {}", name, fmt::join(choices, ", "));
      return;
    }
    page.commands.push_back(*command);
  }
}

// From a data URL or a path. A picture that is missing is left out.
QByteArray storedPicture(const json& holder, const char* key, const QDir& folder) {
  const QString source = qt(holder.value(key, ""));
  if (source.startsWith("data:")) return QByteArray::fromBase64(source.section(',', 1).toLatin1());
  return source.isEmpty() ? QByteArray() : readPicture(folder.filePath(source));
}

void storePicture(json& holder, const char* key, const QByteArray& picture) {
  if (picture.isEmpty()) return;
  holder[key] = "data:" + QMimeDatabase().mimeTypeForData(picture).name().toStdString() +
                ";base64," + picture.toBase64().toStdString();
}

template <class Value>
std::optional<Value> valueIfAny(const json& holder, const char* key) {
  return holder.contains(key) ? std::optional(holder.at(key).get<Value>()) : std::nullopt;
}

Exercise storedExercise(const json& stored, const fs::path& folder) {
  Exercise exercise{.mostTransposes = valueIfAny<int>(stored, "transposes"),
                    .mostNodes = valueIfAny<int>(stored, "nodes"),
                    .withoutOps = stored.value("without", Strings()),
                    .withoutErrors = stored.value("no_errors", false),
                    .hint = stored.value("hint", "")};
  if (!exercise.hasGoal()) fail("an exercise needs transposes, nodes, without or no_errors");
  if (stored.contains("solution"))
    exercise.solution = storedPipeline(stored.at("solution"), folder);
  return exercise;
}

json exerciseToStore(const Exercise& exercise, const fs::path& folder) {
  json stored{{"without", exercise.withoutOps},
              {"no_errors", exercise.withoutErrors},
              {"hint", exercise.hint}};
  if (exercise.mostTransposes) stored["transposes"] = *exercise.mostTransposes;
  if (exercise.mostNodes) stored["nodes"] = *exercise.mostNodes;
  if (exercise.solution) stored["solution"] = toStored(*exercise.solution, folder);
  return stored;
}

void readView(const json& stored, LessonPage& page) {
  constexpr double kLeastZoom = 0.001;
  constexpr double kMostZoom = 4;
  page.show = stored.value("show", "input");
  page.until = stored.value("until", "");
  if (stored.contains("steps")) page.near = {stored["steps"].at(0), stored["steps"].at(1)};
  page.function = valueIfAny<std::string>(stored, "function");
  page.selection = stored.value("select", Strings());
  page.view = stored.value("view", Strings());
  page.zoom = std::clamp(stored.value("zoom", 1.0), kLeastZoom, kMostZoom);
  if (stored.contains("groups")) page.folding = storedFolding(stored.at("groups"));
  page.only = stored.value("only", Strings());
  page.colorBy =
      static_cast<ColorBy>(indexNamed(stored.value("colour", json("category")), kColorings));
  page.sideBySide = stored.value("side_by_side", false);
  readCommands(stored.value("run", Strings()), page);
  page.showsInspector = stored.value("inspector", !page.selection.empty() && page.commands.empty());
  if (stored.contains("inspector_tab"))
    page.inspectorTab = indexNamed(stored.at("inspector_tab"), kInspectorTabs);
}

json viewToStore(const LessonPage& page) {
  json stored{{"show", page.show},
              {"until", page.until},
              {"steps", {page.near.from, page.near.to}},
              {"select", page.selection},
              {"view", page.view},
              {"zoom", page.zoom},
              {"only", page.only},
              {"colour", kColorings.at(static_cast<std::size_t>(page.colorBy))},
              {"side_by_side", page.sideBySide},
              {"run", transformed(page.commands, [](Command one) { return infoOf(one).name; })},
              {"inspector", page.showsInspector}};
  if (page.function) stored["function"] = *page.function;
  if (page.folding) stored["groups"] = toStored(*page.folding);
  if (page.inspectorTab) stored["inspector_tab"] = kInspectorTabs.at(*page.inspectorTab);
  return stored;
}

// A page that names no model or pipeline has those of the page before.
LessonPage readPage(const json& stored, const LessonPage& before, const QDir& folder) {
  const fs::path place = folder.filesystemAbsolutePath();
  QStringList paragraphs;
  for (const std::string& paragraph : stored.at("text").get<Strings>()) paragraphs << qt(paragraph);
  LessonPage page{.story = {qt(stored.value("title", "")), paragraphs.join("\n\n"),
                            storedPicture(stored, "picture", folder)},
                  .thumbnail = storedPicture(stored, "thumbnail", folder),
                  .model = before.model,
                  .pipeline = before.pipeline};
  readView(stored, page);
  if (stored.contains("model")) {
    page.model = storedRequest(stored.at("model"), place);
    page.pipeline.edits.clear();
    if (!page.model.example.empty()) page.pipeline = findExample(page.model.example).pipeline;
  }
  if (stored.contains("pipeline")) page.pipeline = storedPipeline(stored.at("pipeline"), place);
  if (stored.contains("edits"))
    page.pipeline.edits = editsFromJson(stored.at("edits").dump(), place);
  if (stored.contains("exercise")) page.exercise = storedExercise(stored.at("exercise"), place);
  if (page.exercise && page.exercise->solution)
    page.exercise->solution->edits = page.pipeline.edits;
  if (page.model == ModelRequest()) fail("its first page names no model");
  return page;
}

json pageToStore(const LessonPage& page, const LessonPage& before, const fs::path& folder) {
  json stored = viewToStore(page);
  stored["title"] = page.story.title.toStdString();
  stored["text"] = json::array();
  for (const QString& paragraph : page.story.text.split("\n\n"))
    stored["text"].push_back(paragraph.toStdString());
  storePicture(stored, "picture", page.story.picture);
  storePicture(stored, "thumbnail", page.thumbnail);
  if (page.model != before.model) stored["model"] = toStored(page.model, folder);
  if (page.model != before.model || page.pipeline != before.pipeline) {
    stored["pipeline"] = toStored(page.pipeline, folder);
    if (!page.pipeline.edits.empty())
      stored["edits"] = json::parse(editsToJson(page.pipeline.edits, folder));
  }
  if (page.exercise) stored["exercise"] = exerciseToStore(*page.exercise, folder);
  return stored;
}

}  // namespace

Lesson readLesson(const QString& path) {
  loadLessons();
  Lesson lesson;
  const QDir folder = QFileInfo(path).dir();
  readStored(path.toStdString(), "lesson", Lesson::kVersion, [&](const json& file) {
    lesson = {qt(file.at("title").get<std::string>()), qt(file.value("summary", "")),
              storedPicture(file, "cover", folder)};
    for (const json& page : file.at("pages"))
      lesson.pages.push_back(
          readPage(page, lesson.pages.empty() ? LessonPage() : lesson.pages.back(), folder));
    if (lesson.pages.empty()) fail("it has no pages");
  });
  return lesson;
}

std::string toJson(const Lesson& lesson, const fs::path& folder) {
  json file{{"grapnel", "lesson"},
            {"version", Lesson::kVersion},
            {"title", lesson.title.toStdString()},
            {"summary", lesson.summary.toStdString()},
            {"pages", json::array()}};
  storePicture(file, "cover", lesson.cover);
  const LessonPage none;
  for (const LessonPage* before = &none; const LessonPage& page : lesson.pages)
    file["pages"].push_back(pageToStore(page, *std::exchange(before, &page), folder));
  return toDocument(file);
}

QStringList lessonFiles() {
  loadLessons();
  QStringList files;
  const QStringList added = QStandardPaths::locateAll(
      QStandardPaths::GenericDataLocation, "grapnel/lessons", QStandardPaths::LocateDirectory);
  for (const QString& folder : QStringList(":/lessons") + added)
    for (const QFileInfo& file : QDir(folder).entryInfoList({QString("*") + Lesson::kEnding}))
      files << file.filePath();
  return files;
}

}  // namespace grapnel
