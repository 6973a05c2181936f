#include "views/command.h"

#include <algorithm>

namespace grapnel {
namespace {

using enum Command;
using Menu = CommandInfo::Menu;
using Need = CommandInfo::Need;
constexpr int kSwitch = CommandInfo::kSwitch;
constexpr int kStartsGroup = CommandInfo::kStartsGroup;
constexpr int kYieldsToFields = CommandInfo::kYieldsToFields;

// clang-format off
constexpr CommandInfo kCommands[] = {
    {NewTab, "newTab", Menu::File, "New Tab", {Qt::CTRL | Qt::Key_T}, Need::Nothing},
    {Open, "open", Menu::File, "Open…", {Qt::CTRL | Qt::Key_O}, Need::Nothing},
    {OpenFolder, "openFolder", Menu::File, "Open a Folder…",
     {Qt::CTRL | Qt::SHIFT | Qt::Key_O}, Need::Nothing},
    {Reload, "reload", Menu::File, "Reload", {Qt::CTRL | Qt::Key_R}, Need::Model},
    {Compare, "compare", Menu::Compare, "With Another Model…", {Qt::CTRL | Qt::Key_K}, Need::Model},
    {IgnoreDevices, "ignoreDevices", Menu::Compare, "Ignore Devices",
     {}, Need::Model, kStartsGroup | kSwitch},
    {IgnoreHints, "ignoreHints", Menu::Compare, "Ignore Attributes That Start with _",
     {}, Need::Model, kSwitch},
    {Save, "save", Menu::File, "Save the Workspace",
     {Qt::CTRL | Qt::Key_S}, Need::Model, kStartsGroup},
    {SaveAs, "saveAs", Menu::File, "Save the Workspace As…",
     {Qt::CTRL | Qt::SHIFT | Qt::Key_S}, Need::Model},
    {ExportResult, "export", Menu::Export, "The Result…", {Qt::CTRL | Qt::Key_E}, Need::Pipeline},
    {ExportShownStep, "exportStep", Menu::Export, "The Graph at This Step…", {}, Need::Pipeline},
    {ExportSelection, "exportSelection", Menu::Export, "The Selection as a Model…",
     {}, Need::Pipeline},
    {ExportPicture, "exportPicture", Menu::Export, "The Drawing…",
     {Qt::CTRL | Qt::SHIFT | Qt::Key_E}, Need::Model, kStartsGroup},
    {ExportSelectionPicture, "exportSelectionPicture", Menu::Export, "The Drawing of the Selection…",
     {}, Need::Model},
    {ExportSteps, "exportSteps", Menu::Export, "Steps as a Web Page or an Animation…",
     {}, Need::Steps},
    {ExportReport, "exportReport", Menu::Export, "A Report…", {}, Need::Model, kStartsGroup},
    {ExportTrace, "exportTrace", Menu::Export, "The Trace…", {}, Need::Model},
    {ExportEdits, "exportEdits", Menu::Export, "The Edits, for a Script…", {}, Need::Edits},
    {CopyCommandLine, "copyCommand", Menu::File, "Copy as Command",
     {Qt::CTRL | Qt::SHIFT | Qt::Key_C}, Need::Pipeline},
    {CloseTab, "closeTab", Menu::File, "Close the Tab",
     {Qt::CTRL | Qt::Key_W}, Need::Nothing, kStartsGroup},
    {Quit, "quit", Menu::File, "Quit", {Qt::CTRL | Qt::Key_Q}, Need::Nothing},

    {Undo, "undo", Menu::Edit, "Undo the Last Edit",
     {Qt::CTRL | Qt::Key_Z}, Need::Edits, kYieldsToFields},
    {Redo, "redo", Menu::Edit, "Redo the Edit",
     {Qt::CTRL | Qt::SHIFT | Qt::Key_Z, Qt::CTRL | Qt::Key_Y}, Need::UndoneEdits, kYieldsToFields},
    {EditSelection, "edit", Menu::Edit, "Edit the Selected Node…", {Qt::Key_E}, Need::Pipeline},
    {MakeInferenceModel, "inferenceModel", Menu::Edit, "Make an Inference Model…",
     {}, Need::Pipeline, kStartsGroup},

    {Search, "find", Menu::Select, "Search", {Qt::CTRL | Qt::Key_F}, Need::Model},
    {SelectAll, "selectAll", Menu::Select, "All",
     {Qt::CTRL | Qt::Key_A}, Need::Model, kYieldsToFields},
    {SelectUpstream, "upstream", Menu::Select, "All That Is Upstream", {Qt::Key_U}, Need::Model},
    {SelectDownstream, "downstream", Menu::Select, "All That Is Downstream",
     {Qt::Key_D}, Need::Model},
    {GoBack, "goBack", Menu::Select, "Go Back",
     {Qt::ALT | Qt::Key_Left}, Need::Model, kStartsGroup},
    {GoForward, "goForward", Menu::Select, "Go Forward", {Qt::ALT | Qt::Key_Right}, Need::Model},

    {Fit, "fit", Menu::View, "Fit the Graph", {Qt::Key_F}, Need::Model},
    {ZoomIn, "zoomIn", Menu::View, "Zoom In",
     {Qt::CTRL | Qt::Key_Plus, Qt::CTRL | Qt::Key_Equal, Qt::Key_Plus}, Need::Model},
    {ZoomOut, "zoomOut", Menu::View, "Zoom Out",
     {Qt::CTRL | Qt::Key_Minus, Qt::Key_Minus}, Need::Model},
    {ActualSize, "actualSize", Menu::View, "Actual Size", {Qt::CTRL | Qt::Key_0}, Need::Model},
    {GroupByScope, "groups", Menu::View, "Group by Name Scope",
     {Qt::Key_G}, Need::Model, kStartsGroup | kSwitch},
    {BoxComposites, "composites", Menu::View, "Attention and Norms as One Box",
     {Qt::SHIFT | Qt::Key_G}, Need::Model, kSwitch},
    {Neighbourhood, "neighbourhood", Menu::View, "Only the Selection's Neighbourhood",
     {Qt::Key_I}, Need::Model, kSwitch},
    {Flatten, "flat", Menu::View, "Functions and Variables Flattened", {}, Need::Pipeline},
    {SideBySide, "sideBySide", Menu::View, "Before and After Side by Side",
     {Qt::Key_S}, Need::Model, kSwitch},
    {ControlEdges, "controlEdges", Menu::View, "Control Edges", {Qt::Key_C}, Need::Model, kSwitch},
    {StepsPanel, "stepsPanel", Menu::View, "Steps",
     {Qt::CTRL | Qt::Key_1}, Need::Model, kStartsGroup | kSwitch},
    {InspectorPanel, "inspectorPanel", Menu::View, "Inspector",
     {Qt::CTRL | Qt::Key_2}, Need::Model, kSwitch},
    {DrawerPanel, "drawerPanel", Menu::View, "Findings and Lab",
     {Qt::CTRL | Qt::Key_3}, Need::Model, kSwitch},
    {Present, "present", Menu::View, "Present", {Qt::Key_F11}, Need::Model, kSwitch},
    {MovePanels, "movePanels", Menu::View, "Let the Panels Be Moved", {}, Need::Model, kSwitch},
    {DarkTheme, "dark", Menu::View, "Dark Theme", {Qt::CTRL | Qt::Key_D}, Need::Nothing, kSwitch},
    {NextTab, "nextTab", Menu::View, "Next Tab",
     {Qt::CTRL | Qt::Key_PageDown, Qt::CTRL | Qt::Key_Tab}, Need::Nothing, kStartsGroup},
    {PreviousTab, "previousTab", Menu::View, "Previous Tab",
     {Qt::CTRL | Qt::Key_PageUp}, Need::Nothing},

    {ToInput, "first", Menu::Run, "To the Input", {Qt::Key_Home}, Need::Steps},
    {StepBack, "back", Menu::Run, "Step Back", {Qt::Key_Left}, Need::Steps},
    {Play, "play", Menu::Run, "Play", {Qt::Key_Space}, Need::Steps},
    {StepForward, "forward", Menu::Run, "Step Forward", {Qt::Key_Right}, Need::Steps},
    {ToLastStep, "last", Menu::Run, "To the Last Step", {Qt::Key_End}, Need::Steps},
    {PreviousPhase, "previousPhase", Menu::Run, "Back Over a Phase",
     {Qt::SHIFT | Qt::Key_Left}, Need::Steps},
    {NextPhase, "nextPhase", Menu::Run, "Forward Over a Phase",
     {Qt::SHIFT | Qt::Key_Right}, Need::Steps},
    {ToBreakpoint, "toBreakpoint", Menu::Run, "Run to the Next Breakpoint",
     {Qt::Key_F5}, Need::Steps},
    {ToSelection, "toSelection", Menu::Run, "Run to the Next Step That Touches the Selection",
     {Qt::Key_N}, Need::Steps},
    {ToggleBreakpoint, "breakpoint", Menu::Run, "Toggle Breakpoint on the Selection",
     {Qt::Key_F9}, Need::Model, kStartsGroup},
    {ShowWhyNot, "whyNot", Menu::Run, "Show What Was Passed Over", {Qt::Key_W}, Need::Model},
    {ShowTransposes, "transposes", Menu::Run, "Show the Transposes That Remain",
     {Qt::Key_R}, Need::Pipeline},
    {TimeModel, "timeModel", Menu::Run, "Time the Model",
     {Qt::SHIFT | Qt::Key_T}, Need::Model, kStartsGroup},
    {TimeNorms, "time", Menu::Run, "Time Norms", {Qt::Key_T}, Need::Model},
    {RunLab, "lab", Menu::Run, "Compare the Selection's Variants", {Qt::Key_L}, Need::Pipeline},
    {CompareLayouts, "compareLayouts", Menu::Run, "Compare the Layout Passes",
     {Qt::SHIFT | Qt::Key_L}, Need::Pipeline},
    {ShowFindings, "findings", Menu::Run, "Show the Findings", {Qt::Key_P}, Need::Pipeline},
    {Verify, "verify", Menu::Run, "Verify the Numbers", {Qt::Key_V}, Need::Model},
    {MeasureAccuracy, "accuracy", Menu::Run, "Measure the Accuracy", {Qt::Key_A}, Need::Pipeline},
    {ShowValues, "values", Menu::Run, "Show the Selection's Values", {Qt::SHIFT | Qt::Key_V}, Need::Pipeline},
    {ChooseSamples, "samples", Menu::Run, "Choose Samples…", {}, Need::Pipeline, kStartsGroup},
    {ChooseEngine, "engine", Menu::Run, "Choose the Engine…", {}, Need::Model},

    {AddPage, "addPage", Menu::Lesson, "Add This View as a Page", {Qt::CTRL | Qt::Key_M}, Need::Model},
    {AddExercise, "addExercise", Menu::Lesson, "Add an Exercise: Reach This Result", {}, Need::Steps},
    {EditLesson, "editLesson", Menu::Lesson, "Edit the Lesson", {}, Need::Lesson, kSwitch},
    {SaveLesson, "saveLesson", Menu::Lesson, "Save the Lesson", {}, Need::Lesson, kStartsGroup},
    {SaveLessonAs, "saveLessonAs", Menu::Lesson, "Save the Lesson As…", {}, Need::Lesson},
    {ExportLesson, "exportLesson", Menu::Lesson, "Export as a Web Page or an Animation…",
     {}, Need::Lesson},
    {Spotlight, "spotlight", Menu::Lesson, "Spotlight on the Selection When Presenting",
     {Qt::Key_O}, Need::Model, kStartsGroup | kSwitch},
    {CloseLesson, "closeLesson", Menu::Lesson, "Close the Lesson", {}, Need::Lesson, kStartsGroup},

    {ShowGallery, "lessons", Menu::Help, "Lessons and Examples",
     {Qt::SHIFT | Qt::Key_F1}, Need::Nothing},
    {ShowKeys, "keys", Menu::Help, "Keys and Gestures", {Qt::Key_F1}, Need::Nothing},

    {DropMisfits, "dropMisfits", Menu::None, "Make the Edits That Fit", {}, Need::Edits},
    {VerifyAfterFixes, "verifyAfterFixes", Menu::None, "Verify the Steps After the Fixes",
     {}, Need::Steps},
    {ReplayEngine, "replayEngine", Menu::None, "Run the Engine's Passes", {}, Need::Pipeline},
    {RestorePage, "restorePage", Menu::None, "Put the Page Back", {}, Need::Lesson},
    {ClickerForward, "clickerForward", Menu::None, "Go On", {Qt::Key_PageDown}, Need::Presentation},
    {ClickerBack, "clickerBack", Menu::None, "Go Back", {Qt::Key_PageUp}, Need::Presentation},
    {EndPresentation, "endPresentation", Menu::None, "End the Presentation",
     {Qt::Key_Escape}, Need::Presentation},
};
// clang-format on

constexpr bool isIndexedByCommand() {
  for (std::size_t row = 0; row < std::size(kCommands); ++row)
    if (kCommands[row].command != static_cast<Command>(row)) return false;
  return std::rbegin(kCommands)->command == EndPresentation;
}
static_assert(isIndexedByCommand());

}  // namespace

std::span<const CommandInfo> allCommands() { return kCommands; }

const CommandInfo& infoOf(Command command) { return kCommands[static_cast<std::size_t>(command)]; }

std::optional<Command> commandNamed(std::string_view name) {
  const auto* found = std::ranges::find(kCommands, name, &CommandInfo::name);
  return found == std::end(kCommands) ? std::nullopt : std::optional(found->command);
}

bool worksInFields(QKeyCombination keys) {
  return keys.keyboardModifiers().testFlag(Qt::ControlModifier) &&
         std::ranges::any_of(kCommands, [keys](const CommandInfo& info) {
           return (info.traits & kYieldsToFields) == 0 && std::ranges::count(info.keys, keys) > 0;
         });
}

}  // namespace grapnel
