#pragma once

#include <functional>
#include <string>

namespace grapnel {

// A Perl-style regular expression that may match anywhere in a name. An empty one matches all.
class NamePattern {
 public:
  // Fails on a malformed expression.
  explicit NamePattern(const std::string& pattern);

  bool matches(const std::string& name) const { return !matches_ || matches_(name); }

 private:
  std::function<bool(const std::string&)> matches_;
};

}  // namespace grapnel
