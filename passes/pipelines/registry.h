#pragma once

#include <span>
#include <string>
#include <string_view>

#include "passes/driver/format_passes.h"

namespace grapnel {

// What a pass is in all formats. Each format lists the function that does its work there.
struct Pass {
  enum class Reach : std::uint8_t { MainGraph, CalledFunctions, AllFunctions };

  std::string_view name;
  std::string_view summary;
  std::span<const Rule> rules;
  // What to say when no node was even a candidate.
  std::string_view nothingToDo;
  // In a format with a library of functions. Other bodies are within reach where an op calls them
  // directly.
  Reach reach = Reach::CalledFunctions;
  // For a pass that converts layouts: fixes the layout for the whole model, if the pipeline leaves
  // it open, and says what decided it.
  std::string (*chooseLayout)(const Model&, const Scope&, Pipeline&) = nullptr;
  // For a pass that an engine runs on the whole model, in place of `runFor`. It gives
  // the note on the pass.
  std::string (*replay)(History&, const Pipeline&, const Scope&, const Progress&) = nullptr;

  // Null for a format that the pass is not for.
  FormatPasses::Run runFor(const Format& format) const;
};

std::span<const Pass> allPasses();
// Fails where there is none of that name.
const Pass& findPass(std::string_view name);

// Empty for a format that has none listed.
const FormatPasses& passesOf(const Format& format);
// The formats that a model of this one can be converted to.
std::vector<const FormatPasses*> conversionsFrom(const Format& format);
// The target that converts a model of this format for a file of that name, if it takes one.
std::optional<Target> conversionFor(const Format& format, const std::filesystem::path& output,
                                    const Target& chosen = {});

}  // namespace grapnel
