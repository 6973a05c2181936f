// Runs the suite that the first argument names. The others are Qt Test's.

#include <QApplication>
#include <QTest>

#include "tests/app/window/suites.h"

int main(int argc, char** argv) {
  using namespace grapnel::test;
  const QApplication application(argc, argv);
  QApplication::setAttribute(Qt::AA_Use96Dpi);
  const QMap<QString, std::unique_ptr<QObject> (*)()> suites{
      {"drawing", drawingSuite},    {"first_screen", firstScreenSuite},
      {"five_jobs", fiveJobsSuite}, {"guidance", guidanceSuite},
      {"lessons", lessonsSuite},    {"monkey", monkeySuite},
      {"samples", samplesSuite},    {"window", windowSuite},
      {"witness", witnessSuite},    {"work", workSuite}};
  const QStringList arguments = QApplication::arguments().mid(1);
  const auto make = suites.value(arguments.value(0));
  if (make) return QTest::qExec(make().get(), arguments);
  qCritical("Name a suite: %s", qPrintable(suites.keys().join(", ")));
  return 2;
}
