#pragma once

#include <QObject>
#include <memory>

namespace grapnel::test {

std::unique_ptr<QObject> drawingSuite();
std::unique_ptr<QObject> firstScreenSuite();
std::unique_ptr<QObject> fiveJobsSuite();
std::unique_ptr<QObject> guidanceSuite();
std::unique_ptr<QObject> lessonsSuite();
std::unique_ptr<QObject> monkeySuite();
std::unique_ptr<QObject> samplesSuite();
std::unique_ptr<QObject> windowSuite();
std::unique_ptr<QObject> witnessSuite();
std::unique_ptr<QObject> workSuite();

}  // namespace grapnel::test
