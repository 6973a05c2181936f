#pragma once

#include <memory>
#include <string>

class QRegularExpression;

namespace grapnel {

// A Perl-style regular expression that may match anywhere in a name. An empty one matches all.
class NamePattern {
 public:
  // Fails on a malformed expression.
  explicit NamePattern(const std::string& pattern);

  bool matches(const std::string& name) const;

 private:
  std::shared_ptr<const QRegularExpression> expression_;
};

}  // namespace grapnel
