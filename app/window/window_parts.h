#pragma once

#include <QTimer>

#include "app/window/breakpoint_controller.h"
#include "app/window/canvas_controller.h"
#include "app/window/canvas_menu.h"
#include "app/window/document.h"
#include "app/window/edit_controller.h"
#include "app/window/engine_controller.h"
#include "app/window/exports.h"
#include "app/window/findings_controller.h"
#include "app/window/inspector.h"
#include "app/window/lab_controller.h"
#include "app/window/lesson_author.h"
#include "app/window/lesson_player.h"
#include "app/window/navigator.h"
#include "app/window/panel_layout.h"
#include "app/window/pipeline_controller.h"
#include "app/window/precision_controller.h"
#include "app/window/presentation_mode.h"
#include "app/window/profile_controller.h"
#include "app/window/selection_controller.h"
#include "app/window/serving_controller.h"
#include "app/window/slide_export.h"
#include "app/window/stage.h"
#include "app/window/status_bar.h"
#include "app/window/step_controller.h"
#include "app/window/timing_controller.h"
#include "app/window/transposes_controller.h"
#include "app/window/values_controller.h"
#include "app/window/verifier.h"
#include "app/window/workspace_controller.h"
#include "views/canvas/graph_view.h"
#include "views/command_actions.h"
#include "views/panels/drawer.h"
#include "views/panels/notices.h"
#include "views/panels/pipeline_bar.h"
#include "views/panels/search_box.h"
#include "views/panels/timeline.h"
#include "views/panels/transport.h"
#include "views/panels/why_not.h"

namespace grapnel {

// Makes the parts of one tab, hands each those that it uses, and connects their signals. Only
// Workbench sees the whole: no part refers to it.
class WindowParts : public QObject {
 public:
  WindowParts(QMainWindow& window, Settings& settings);

  void refreshPanels();
  bool arePanelsDue() const { return panelsDue_.isActive(); }
  void showSpotlight() const;
  // After a change of theme.
  void redraw();

  CommandActions commands;
  JobScheduler jobs;
  Document document;
  Navigator navigator;
  Overlay overlay;

  // The window takes the views over when it arranges them.
  GraphView* const graph;
  Transport* const transport;
  Timeline* const timeline;
  Inspector* const inspector;
  PipelineBar* const pipelineBar;
  SearchBox* const search;
  Drawer* const drawer;
  WhyNot* const whyNot;
  StatusBar* const status;
  Notices* const notices;

  // They hear of a change to the document in this order.
  Exports exports;
  StepController steps;
  CanvasController canvas;
  SelectionController selection;
  PipelineController pipeline;
  ProfileController profile;
  TimingController timing;
  BreakpointController breakpoints;
  FindingsController findings;
  LabController lab;
  TransposesController transposes;
  ValuesController values;
  PrecisionController precision;
  EditController edits;
  ServingController serving;
  CanvasMenu canvasMenu;
  Verifier verifier;
  EngineController engines;
  WorkspaceController workspace;
  Stage stage;
  LessonPlayer lessonPlayer;
  LessonAuthor lessonAuthor;
  SlideExport slides;
  PresentationMode presentation;
  PanelLayout panels;

 private:
  void connectDocument();
  void connectSelecting();
  void connectControllers();
  void connectLessons();
  void connectPanels();

  // The canvas shows a step first. The panels, which cost as much again, follow once steps pause.
  QTimer panelsDue_;
};

}  // namespace grapnel
