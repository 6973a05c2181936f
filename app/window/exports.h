#pragma once

#include <QDir>
#include <QWidget>

#include "app/window/dialogs.h"
#include "app/window/document.h"
#include "app/window/navigator.h"
#include "passes/tools/lab/lab.h"
#include "views/panels/notices.h"

namespace grapnel {

struct Settings;

// Of its file, its folder or its example.
QString nameOfModel(const ModelRequest& request);
// A path beside the model, with no ending.
QString proposedPath(const ModelRequest& request, const QString& suffix);

// The ways to take something out of the window. Each that writes a file asks for its name.
class Exports : public QObject {
  Q_OBJECT

 public:
  Exports(QWidget& window, Settings& settings, JobScheduler& jobs, Document& document,
          const Navigator& navigator, Notices& notices);

  // The model after all steps, whichever is on show.
  void result();
  void graph(int position);
  // The selected nodes as a model of their own.
  void selection();
  void picture(bool onlySelection);
  void report(const std::vector<LabReport>& lab, const Notes& notes);
  void lab(const std::vector<LabReport>& reports);
  void trace();
  // As --edits takes them.
  void edits();
  void timings();
  void weight(NodeId holder);
  void tensor(const std::string& name, const std::function<Tensor()>& value);

  // For those who ask for a file themselves: a path in the folder for exports, with no ending.
  QString proposal(const QString& suffix) const;
  using Contents = std::function<std::string(const Progress&, const std::filesystem::path&)>;
  // Writes in the background, never over the model, and says so.
  void write(const QString& what, const QString& path, const Contents& contents,
             const PathChosen& written = nullptr);

  // The command line that writes the model at the current step. Its --edits names the file that
  // holds the edits as they are now, or else one that is yet to be exported.
  QString command() const;

 signals:
  // The user wants an engine to check the model that has just been written.
  void checkRequested(const QString& path);

 private:
  void explainNotWritten();
  // Says so if the model at that step has ops that a conversion has left.
  bool announceUnconverted(int position, Notices::Topic topic);
  // Tries a conversion as soon as the dialog names another format, and says there if it is refused.
  void watchConversions(QFileDialog& dialog);
  const Format& formatAt(int position) const;
  QDir folder() const;
  QWidget* makeCheckOffer(int position);
  void announce(const QString& what, const QString& path, const Document::Remarks& remarks);
  // For anything but the whole model, which alone may take the place of its source.
  template <class Write>
  void ask(const QString& what, const QString& suffix, const QStringList& filters,
           const Write& write, const PathChosen& written = nullptr);
  // `what` is as "the trace", and each filter as "NumPy array (*.npy)". `write` takes a path and a
  // Progress, and may give remarks for the user.
  template <class Write>
  QFileDialog& askForAny(const QString& what, const QString& suffix, const QStringList& filters,
                         const Write& write, const PathChosen& written, QWidget* extra = nullptr);

  QWidget& window_;
  Settings& settings_;
  Document& document_;
  const Navigator& navigator_;
  Notices& notices_;
  bool checksFile_ = false;
  std::string editsFile_;
  std::vector<HandEdit> editsInFile_;
  Job trial_;
};

}  // namespace grapnel
