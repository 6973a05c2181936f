#include "core/analysis/name_pattern.h"

#include <QRegularExpression>

#include "kernels/error.h"

namespace grapnel {

NamePattern::NamePattern(const std::string& pattern) {
  if (pattern.empty()) return;
  expression_ = std::make_shared<const QRegularExpression>(QString::fromStdString(pattern));
  if (!expression_->isValid())
    fail("{} is no regular expression: {}", pattern, expression_->errorString().toStdString());
}

bool NamePattern::matches(const std::string& name) const {
  return !expression_ || expression_->match(QString::fromStdString(name)).hasMatch();
}

}  // namespace grapnel
