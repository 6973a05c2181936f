#include "views/command.h"

#include <gtest/gtest.h>

#include <set>

#include "app/lesson.h"
#include "tests/support/scratch.h"
#include "views/text.h"

namespace grapnel::test {
namespace {

// `names` is a list in JSON.
LessonPage pageThatRuns(const std::string& names) {
  const Scratch folder;
  const std::string path =
      folder.write("a.lesson", R"({"grapnel": "lesson", "version": 1, "title": "",
      "pages": [{"text": [], "model": {"example": "conv"}, "run": )" +
                                   names + "}]}");
  return readLesson(qt(path)).pages.front();
}

TEST(Commands, ShareNoNameAndNoKey) {
  std::set<int> keys;
  for (const CommandInfo& info : allCommands()) {
    EXPECT_EQ(commandNamed(info.name), info.command) << info.name;
    for (const QKeyCombination key : info.keys)
      EXPECT_TRUE(key == QKeyCombination() || keys.insert(key.toCombined()).second) << info.name;
  }
}

TEST(Commands, KeepTheNamesThatLessonsOfVersionOneStore) {
  using enum Command;
  const LessonPage page =
      pageThatRuns(R"(["fit", "findings", "whyNot", "time", "lab", "compareLayouts", "verify"])");
  EXPECT_EQ(page.commands, (std::vector{Fit, ShowFindings, ShowWhyNot, TimeNorms, RunLab,
                                        CompareLayouts, Verify}));
  EXPECT_EQ(page.refusal, "");
}

TEST(Commands, AreRefusedToALessonUnlessTheyOnlyShowOrMeasure) {
  for (const std::string name : {"save", "nonsense"}) {
    const LessonPage page = pageThatRuns(R"(["fit", ")" + name + R"(", "verify"])");
    EXPECT_EQ(page.commands, std::vector{Command::Fit});
    EXPECT_EQ(page.refusal, "the lesson runs " + name +
                                ": choose from fit, findings, whyNot, time, lab, compareLayouts, "
                                "verify, values, accuracy, timeModel, transposes");
  }
}

}  // namespace
}  // namespace grapnel::test
