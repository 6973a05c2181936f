#pragma once

#include <gmock/gmock.h>

#include "kernels/error.h"

namespace grapnel::test {

// The message that the user would get; empty if the action succeeds.
template <class Thrown = Error, class Action>
std::string errorFrom(Action action) {
  try {
    action();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "";
}

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

}  // namespace grapnel::test
