#include "app/window/edit_controller.h"

#include <QMenu>
#include <QPointer>

#include "app/window/dialogs.h"
#include "app/window/document.h"
#include "app/window/menus.h"
#include "app/window/navigator.h"
#include "core/analysis/units.h"
#include "core/analysis/validate.h"
#include "passes/pipelines/edits.h"
#include "views/panels/notices.h"
#include "views/text.h"

namespace grapnel {
namespace {

using Defects = std::vector<Validator::Defect>;
using Tone = Notices::Tone;
constexpr Notices::Topic kTopic = Notices::Topic::Edit;

std::vector<HandEdit> thoseThatFit(Model model, const std::vector<HandEdit>& edits,
                                   const Progress& progress) {
  std::vector<HandEdit> fitting;
  for (const HandEdit& edit : edits) {
    if (!whyNotFitting(model, edit).empty()) continue;
    History history(std::move(model));
    replayEdits(history, {.edits = {edit}}, progress);
    model = history.result();
    fitting.push_back(edit);
  }
  return fitting;
}

QString headline(const char* lead, const HandEdit& edit) {
  return QString("<b>%1</b> %2.").arg(lead, html(describe(edit)));
}

}  // namespace

EditController::EditController(QWidget& window, JobScheduler& jobs, Document& document,
                               Navigator& navigator, Notices& notices)
    : window_(window),
      document_(document),
      navigator_(navigator),
      notices_(notices),
      trying_(jobs),
      validating_(jobs) {
  connect(&document, &Document::opened, this, [this] { undone_.clear(); });
  connect(&document, &Document::aboutToChange, this, [this] {
    trying_.cancel();
    if (std::exchange(rewiring_, std::nullopt)) notices_.withdraw(kTopic);
  });
  connect(&document, &Document::optimized, this, [this] {
    validating_.cancel();
    notices_.withdraw(kTopic);
  });
  connect(&jobs, &JobScheduler::failed, this, &EditController::offerToDropMisfits);
  connect(&navigator, &Navigator::selectionChanged, this, &EditController::finishRewiring);
  connect(&navigator, &Navigator::sceneChanged, this, &EditController::finishRewiring);
}

bool EditController::isReady() const {
  return !document_.isOptimizing() && trying_.activity().isEmpty();
}

void EditController::attempt(const HandEdit& edit,
                             const std::function<void(const QString&)>& answer) {
  if (!isReady())
    return answer("The last change is still being worked out. Try again in a moment.");
  trying_.start(
      "Trying the edit",
      [model = document_.optimization()->history.edited(), edit](const Progress&) {
        return whyNotFitting(model, edit);
      },
      [this, edit, answer](const std::string& why) {
        answer(qt(why));
        if (!why.empty()) return;
        std::vector<HandEdit> edits = document_.pipeline().edits;
        edits.push_back(edit);
        setEdits(std::move(edits), {}, headline("Edited:", edit));
      });
}

void EditController::make(const HandEdit& edit) {
  attempt(edit, [this](const QString& why) {
    if (!why.isEmpty())
      notices_.post(kTopic, Tone::Bad,
                    "<b>Not edited.</b> " + why.toHtmlEscaped() + " &nbsp; " +
                        Page::link(Command::EditSelection, "Other edits…"));
  });
}

void EditController::makeWithText(const HandEdit& edit, const ValueDialog::Question& question) {
  const QPointer dialog = new ValueDialog(window_, question);
  connect(dialog, &QDialog::rejected, &trying_, &Job::cancel);
  connect(dialog, &ValueDialog::entered, this, [this, edit, dialog](const QString& value) {
    HandEdit whole = edit;
    whole.value = value.toStdString();
    attempt(whole, [dialog](const QString& why) {
      if (dialog) why.isEmpty() ? dialog->accept() : dialog->refuse(why);
    });
  });
  dialog->open();
}

void EditController::makeWithArray(const HandEdit& edit) {
  askToOpen(window_, "The New Value of " + oneLine(edit.subject), qt(document_.request().path),
            {"NumPy array (*.npy)"}, [this, edit](const QString& path) {
              HandEdit whole = edit;
              whole.value = path.toStdString();
              make(whole);
            });
}

void EditController::makeWithTensor(const HandEdit& edit, const Node& reader) {
  navigator_.select({reader.id});
  rewiring_ = {edit, reader.id};
  notices_.post(kTopic, Tone::Plain,
                QString("<b>Click the node, or search for it,</b> that %1 is to read as its input "
                        "“%2”. A click on the background cancels.")
                    .arg(html(reader.name), html(reader.inputName(edit.input))));
}

void EditController::finishRewiring() {
  if (!rewiring_) return;
  const Selection& selection = navigator_.selection();
  // A click that opens a group selects all of it first.
  if (selection.size() > 1 || selection.contains(rewiring_->reader)) return;
  const HandEdit edit = rewiring_->edit;
  const bool wasDismissed = !notices_.shows(kTopic);
  rewiring_.reset();
  notices_.withdraw(kTopic);
  if (selection.empty() || wasDismissed) return;

  const Graph graph = document_.optimization()->history.edited().graph(navigator_.function());
  const NodePtr& source = graph.find(*selection.begin());
  if (!source || source->outputs.empty())
    return notices_.post(kTopic, Tone::Bad,
                         "<b>Not edited.</b> That node has no output, or a pass made it. Press "
                         "Home to see the model before the passes, and choose a node there.");
  const auto connectTo = [this, edit, graph](Port tensor) {
    HandEdit whole = edit;
    whole.value = graph.nameOf(tensor);
    make(whole);
  };
  if (source->outputs.size() == 1) return connectTo({source->id, 0});
  QMenu& menu = popupMenu(window_);
  for (int index = 0; index < std::min<int>(std::ssize(source->outputs), kMostInMenu); ++index)
    menu.addAction(describeOutput(graph, {source->id, index}), this,
                   [connectTo, tensor = Port{source->id, index}] { connectTo(tensor); });
  menu.popup(QCursor::pos());
}

void EditController::undo() { takeBack(static_cast<int>(document_.pipeline().edits.size())); }

void EditController::takeBack(int number) {
  std::vector<HandEdit> edits = document_.pipeline().edits;
  if (!isReady() || number < 1 || number > std::ssize(edits)) return;
  std::vector<HandEdit> undone = undone_;
  undone.push_back(edits[number - 1]);
  edits.erase(edits.begin() + number - 1);
  setEdits(std::move(edits), undone, headline("Undone:", undone.back()));
}

void EditController::redo() {
  if (!isReady() || undone_.empty()) return;
  std::vector<HandEdit> edits = document_.pipeline().edits;
  edits.push_back(undone_.back());
  setEdits(std::move(edits), {undone_.begin(), undone_.end() - 1},
           headline("Redone:", undone_.back()));
}

void EditController::offerToDropMisfits() {
  if (document_.hasResult() || document_.isOptimizing() || document_.pipeline().edits.empty())
    return;
  notices_.post(kTopic, Tone::Bad,
                "<b>Your edits have not been made.</b> This is the model without them. &nbsp; " +
                    Page::button(Command::DropMisfits, "Make those that fit"));
}

void EditController::dropMisfits() {
  trying_.start(
      "Trying the edits",
      [model = document_.input(), edits = document_.pipeline().edits](const Progress& progress) {
        return thoseThatFit(model, edits, progress);
      },
      [this](const std::vector<HandEdit>& fitting) {
        QStringList dropped;
        for (auto next = fitting.begin(); const HandEdit& edit : document_.pipeline().edits) {
          if (next != fitting.end() && *next == edit) {
            ++next;
          } else {
            dropped << html(describe(edit));
          }
        }
        setEdits(
            fitting, {},
            dropped.isEmpty() ? "All edits fit." : "<b>Left out:</b> " + dropped.join("; ") + ".");
      });
}

void EditController::setEdits(std::vector<HandEdit> edits, std::vector<HandEdit> undone,
                              const QString& news) {
  Pipeline pipeline = document_.pipeline();
  pipeline.edits = std::move(edits);
  document_.setPipeline(pipeline, [this, undone = std::move(undone), news] {
    undone_ = undone;
    emit changed(StepRange::step(document_.optimization()->history.edits()));
    announce(news);
  });
}

void EditController::announce(const QString& news) {
  validating_.start(
      "Looking for defects",
      [optimization = document_.optimization()](const Progress& progress) {
        const History& history = optimization->history;
        return defectsOfEdits(history, history.edits(), progress);
      },
      [this, news](const Defects& defects) {
        if (rewiring_) return;
        QStringList parts{news};
        if (!defects.empty())
          parts << "<b>The edits leave " + qt(counted(defects.size(), "defect")) + ".</b> " +
                       Page::link(Request::ShowNode, QString::number(defects.front().node->id),
                                  html(defects.front().message));
        if (!document_.pipeline().edits.empty()) parts << Page::link(Command::Undo, "Undo");
        if (canRedo()) parts << Page::link(Command::Redo, "Redo");
        parts << (defects.empty() ? Page::link(Command::ExportResult, "Export the result…")
                                  : Page::link(Command::ShowFindings, "All findings"));
        notices_.post(kTopic, defects.empty() ? Tone::Plain : Tone::Bad, parts.join(" &nbsp; "));
      });
}

}  // namespace grapnel
