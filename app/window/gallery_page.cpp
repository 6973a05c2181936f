#include "app/window/gallery_page.h"

#include "app/gallery/gallery.h"
#include "app/lesson.h"
#include "kernels/error.h"
#include "views/panels/page.h"
#include "views/text.h"

namespace grapnel {

namespace {

QString describeLesson(const QString& path) {
  try {
    const Lesson lesson = readLesson(path);
    return Page::link(Request::OpenFile, path, "<b>" + lesson.title.toHtmlEscaped() + "</b>") +
           "<br>" + Page::muted(lesson.summary.toHtmlEscaped());
  } catch (const Error& error) {
    return Page::muted(html(error.what()));
  }
}

QString linkTo(const Example& example, const QString& label) {
  return Page::link(Request::OpenExample, qt(example.name), QString(label).replace(' ', "&nbsp;"));
}

}  // namespace

QString galleryPage() {
  Page page;
  page.section("Lessons");
  for (const QString& path : lessonFiles()) page.paragraph(describeLesson(path));
  for (std::string_view section; const Example& example : gallery()) {
    if (example.declines) continue;
    if (std::exchange(section, example.section) != example.section) page.section(html(section));
    QString twin;
    if (!example.rule.empty()) {
      const Example& declined = findExample(example.name + std::string(kTwinSuffix));
      twin = Page::link(Request::OpenExample, qt(declined.name),
                        Page::muted("not if " + html(declined.title)));
    }
    page.columns(linkTo(example, html(example.title)), twin);
  }
  return page.finish();
}

}  // namespace grapnel
