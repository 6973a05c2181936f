#include "app/window/gallery_page.h"

#include <QDir>
#include <QRegularExpression>

#include "app/gallery/gallery.h"
#include "app/lesson.h"
#include "app/window/settings.h"
#include "core/analysis/units.h"
#include "kernels/error.h"
#include "views/icons.h"
#include "views/text.h"

namespace grapnel {

namespace {

Card lessonCard(const QString& path) {
  try {
    const Lesson lesson = readLesson(path);
    const QString note =
        lesson.summary.isEmpty() ? qt(counted(lesson.pages.size(), "page")) : lesson.summary;
    return {lesson.title, note, lesson.picture(), Request::OpenFile, path};
  } catch (const Error& error) {
    return {QFileInfo(path).fileName(), error.what(), {}, Request::OpenFile, path};
  }
}

std::vector<Card> recentCards(const Settings& settings) {
  constexpr std::size_t kMostCards = 4;
  std::vector<Card> cards;
  for (const QString& path : settings.recentFiles)
    if (const QFileInfo file(QDir::cleanPath(path)); cards.size() < kMostCards && file.exists())
      cards.push_back({file.fileName(), file.path(), settings.pictures.value(path).toByteArray(),
                       Request::OpenFile, path});
  return cards;
}

std::vector<Card> exampleCards() {
  constexpr std::array<const char*, 3> kShown[] = {
      {"resnet50", "ResNet-50", "TensorFlow. Watch its batch norms fold away."},
      {"transformer", "A small transformer", "ONNX. Attention and norms, spelled in small ops."},
      {"uneven", "A small detector", "ONNX, with sample pictures. It is hard to quantize."},
      {"resnet50-training", "A training step",
       "ResNet-50 with its gradients, converted for a GPU."}};
  std::vector<Card> cards;
  for (const auto& [name, title, note] : kShown)
    cards.push_back({title, note, readPicture(QString(":/lessons/covers/%1.svg").arg(name)),
                     Request::OpenExample, name});
  return cards;
}

const Example* twinOf(const Example& example) {
  return example.rule.empty() ? nullptr : &findExample(example.name + std::string(kTwinSuffix));
}

bool matchesAll(const Example& example, const QStringList& words) {
  const Example* twin = twinOf(example);
  const QString text = QStringList{qt(example.name), qt(example.title), qt(example.rule),
                                   qt(example.section), twin ? qt(twin->title) : ""}
                           .join(' ');
  return std::ranges::all_of(words, [&](const QString& word) {
    return text.contains(QRegularExpression("(^|\\W)" + QRegularExpression::escape(word),
                                            QRegularExpression::CaseInsensitiveOption));
  });
}

}  // namespace

std::vector<StartPage::Shelf> startShelves(const Settings& settings) {
  std::vector<Card> lessons;
  for (const QString& path : lessonFiles()) lessons.push_back(lessonCard(path));
  return {{"Recent", recentCards(settings)}, {"Lessons", lessons}, {"Examples", exampleCards()}};
}

QString galleryPage(const QString& words) {
  Page page;
  std::string_view section;
  for (const Example& example : gallery()) {
    if (example.declines || !matchesAll(example, words.split(' ', Qt::SkipEmptyParts))) continue;
    if (std::exchange(section, example.section) != example.section) page.section(html(section));
    const Example* twin = twinOf(example);
    page.columns(Page::link(Request::OpenExample, qt(example.name), html(example.title)),
                 twin ? Page::link(Request::OpenExample, qt(twin->name),
                                   Page::muted("not if " + html(twin->title)))
                      : "");
  }
  if (section.empty())
    page.paragraph("No example has all of these words. Try fewer, or only their first letters.");
  return page.finish();
}

}  // namespace grapnel
