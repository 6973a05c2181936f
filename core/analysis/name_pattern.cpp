#include "core/analysis/name_pattern.h"

#include <QRegularExpression>

#include "kernels/error.h"

namespace grapnel {

NamePattern::NamePattern(const std::string& pattern) {
  if (pattern.empty()) return;
  const QRegularExpression expression(QString::fromStdString(pattern));
  if (!expression.isValid())
    fail("{} is no regular expression: {}", pattern, expression.errorString().toStdString());
  matches_ = [expression](const std::string& name) {
    return expression.match(QString::fromStdString(name)).hasMatch();
  };
}

}  // namespace grapnel
