#pragma once

#include <QKeyCombination>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace grapnel {

// All that the user can ask of the window by a menu or a key, in the order of the menus.
enum class Command : std::uint8_t {
  NewTab,
  Open,
  OpenFolder,
  Reload,
  Compare,
  IgnoreDevices,
  IgnoreHints,
  Save,
  SaveAs,
  ExportResult,
  ExportShownStep,
  ExportSelection,
  ExportPicture,
  ExportSelectionPicture,
  ExportSteps,
  ExportReport,
  ExportTrace,
  ExportEdits,
  CopyCommandLine,
  CloseTab,
  Quit,

  Undo,
  Redo,
  EditSelection,
  MakeInferenceModel,

  Search,
  SelectAll,
  SelectUpstream,
  SelectDownstream,
  GoBack,
  GoForward,

  Fit,
  ZoomIn,
  ZoomOut,
  ActualSize,
  GroupByScope,
  BoxComposites,
  Neighbourhood,
  Flatten,
  SideBySide,
  ControlEdges,
  StepsPanel,
  InspectorPanel,
  DrawerPanel,
  Present,
  MovePanels,
  DarkTheme,
  NextTab,
  PreviousTab,

  ToInput,
  StepBack,
  Play,
  StepForward,
  ToLastStep,
  PreviousPhase,
  NextPhase,
  ToBreakpoint,
  ToSelection,
  ToggleBreakpoint,
  ShowWhyNot,
  ShowTransposes,
  TimeModel,
  TimeNorms,
  RunLab,
  CompareLayouts,
  ShowFindings,
  Verify,
  MeasureAccuracy,
  ShowValues,
  ChooseSamples,
  ChooseEngine,

  AddPage,
  AddExercise,
  EditLesson,
  SaveLesson,
  SaveLessonAs,
  ExportLesson,
  Spotlight,
  CloseLesson,

  ShowGallery,
  ShowKeys,

  DropMisfits,
  VerifyAfterFixes,
  ReplayEngine,
  RestorePage,
  ClickerForward,
  ClickerBack,
  EndPresentation,
};

// Its row in the table of commands.
struct CommandInfo {
  // Compare and Export are inside File.
  enum class Menu : std::uint8_t {
    None,
    File,
    Compare,
    Export,
    Edit,
    Select,
    View,
    Run,
    Lesson,
    Help
  };
  // What must be there for it to be enabled. A comparison is a model that has no pipeline.
  enum class Need : std::uint8_t {
    Nothing,
    Model,
    Pipeline,
    Steps,
    Edits,
    UndoneEdits,
    Lesson,
    Presentation
  };

  // It is either on or off.
  static constexpr int kSwitch = 1;
  // The menu has a line above it.
  static constexpr int kStartsGroup = 2;
  // In a text field, its keys do the same to the text.
  static constexpr int kYieldsToFields = 4;

  Command command;
  // Lessons store it, so it keeps its spelling. It also names the icon, where there is one.
  std::string_view name;
  Menu menu;
  std::string_view text;
  std::array<QKeyCombination, 3> keys;
  Need need;
  int traits = 0;
};

std::span<const CommandInfo> allCommands();
const CommandInfo& infoOf(Command command);
std::optional<Command> commandNamed(std::string_view name);
// Whether these keys run a command even while the user types in a field.
bool worksInFields(QKeyCombination keys);

}  // namespace grapnel
