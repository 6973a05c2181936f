#pragma once

#include <cstdint>
#include <string>

namespace grapnel {

// A change that a user makes by hand. It knows nodes and tensors only by their names, so it fits a
// retrained model too.
struct HandEdit {
  enum class Action : std::uint8_t {
    // The tensor `subject` becomes an input, and what fed only it goes.
    MakeInput,
    // The tensor `subject` becomes one more output.
    MakeOutput,
    // The node goes, with all that depends on it. What is then left unread becomes an output.
    Delete,
    // The node goes, and its readers read its input number `input`.
    Bypass,
    // The node's input number `input` reads the tensor `value`.
    Rewire,
    // A node of the op `key` follows the tensor `subject`, and its readers read that instead.
    // `value` is the op's parameter, if it has one.
    Insert,
    // The node is named `value`. So is the tensor, for an input or an output.
    Rename,
    // The node's attribute `key` is `value`.
    SetAttribute,
    // The input `subject` has the shape `value`: "1,224,224,3", with ? for an open size.
    SetShape,
    // The constant `subject` holds the numbers in `value`: "[1, -1]", or one that fills it.
    SetValue,
    // The weight `subject` holds the array in the .npy file at the path `value`.
    ReplaceWeight,
    // The calls that the outputs need are replaced by their nodes, so that other edits can make
    // inputs and outputs among those. It has no subject.
    InlineCalls,
  };

  Action action = Action::MakeOutput;
  // The name of a node or of a tensor.
  std::string subject;
  std::string key;
  std::string value;
  int input = 0;
  // The name of the function that holds the subject; empty for the main graph.
  std::string function;

  bool operator==(const HandEdit&) const = default;
};

}  // namespace grapnel
