#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace grapnel {

enum class Severity : std::uint8_t { Error, Warning, Advice };
std::string_view toString(Severity severity);

struct FindingKind {
  std::string_view code;
  Severity severity;
  std::string_view title;
  std::string_view explanation;
  // The passes that fix it, separated by spaces; empty if none do.
  std::string_view fix;
  bool fixChangesNumbers = false;

  // Such a fix is a precision, and so runs last.
  bool isFixedByNarrowing() const { return fix == "int8"; }
};

std::span<const FindingKind> findingKinds();
// Fails where there is none with that code.
const FindingKind& findingKind(std::string_view code);

}  // namespace grapnel
