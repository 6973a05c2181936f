#include "app/window/engine_dialog.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QTreeWidget>

#include "views/text.h"

namespace grapnel {

EngineDialog::EngineDialog(QWidget& window, const Format& format, Engine chosen)
    : QDialog(&window),
      format_(format),
      chosen_(std::move(chosen)),
      python_(new QLabel),
      list_(new QTreeWidget) {
  setAttribute(Qt::WA_DeleteOnClose);
  setWindowTitle("Choose the Engine");
  resize(680, 380);
  auto* purpose = new QLabel(
      "Verify, the lab and Time run the model in this engine. An engine does whatever a model "
      "tells it to, so give it only models that you trust.");
  purpose->setWordWrap(true);
  python_->setTextFormat(Qt::PlainText);
  python_->setProperty("muted", true);
  python_->setWordWrap(true);
  list_->setObjectName("engines");
  list_->setHeaderLabels({"Engine", "Provider"});
  list_->setRootIsDecorated(false);
  // The end of a failure says what to do.
  list_->setTextElideMode(Qt::ElideLeft);
  list_->header()->setSectionResizeMode(0, QHeaderView::ResizeToContents);

  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  QPushButton* change = buttons->addButton("Use Another Python…", QDialogButtonBox::ResetRole);
  change->setObjectName("python");
  auto* column = new QVBoxLayout(this);
  for (QWidget* widget : std::initializer_list<QWidget*>{purpose, list_, python_, buttons})
    column->addWidget(widget);

  connect(change, &QPushButton::clicked, this, &EngineDialog::pythonRequested);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
  connect(list_, &QTreeWidget::itemDoubleClicked, this, &QDialog::accept);
  connect(this, &QDialog::accepted, this, [this] {
    for (const QTreeWidgetItem* row : list_->selectedItems())
      emit picked(row->data(0, Qt::UserRole).toString());
  });
}

void EngineDialog::addRow(const QStringList& texts, const std::string& choice, bool usable) {
  auto* row = new QTreeWidgetItem(list_, texts);
  row->setData(0, Qt::UserRole, qt(choice));
  row->setToolTip(1, tooltip(texts.value(1).toStdString()));
  row->setDisabled(!usable);
  if (usable && choice == chosen_.spelling()) list_->setCurrentItem(row);
}

void EngineDialog::showPython(const QString& python) {
  python_->setText("Python: " + python);
  showEngines({});
  addRow({"Asking Python what it has…"}, "", false);
}

void EngineDialog::showEngines(const std::vector<InstalledEngine>& engines) {
  list_->clear();
  addRow({"Grapnel", "Its own runtime, which needs nothing installed"}, Engine().spelling(), true);
  for (const InstalledEngine& engine : engines) {
    const EngineKind& kind = engine.format->engine;
    const QString title = qt(kind.title) + " " + oneLine(engine.version);
    if (!engine.whyMissing.empty()) {
      addRow({title, oneLine(engine.whyMissing)}, "", false);
      continue;
    }
    const bool reads = *engine.format == format_;
    addRow({title, reads ? "Its usual one" : "For " + qt(engine.format->name) + " models"},
           Engine{&kind}.spelling(), reads);
    if (!reads) continue;
    for (const std::string& provider : engine.providers)
      addRow({title, oneLine(provider)}, Engine{&kind, provider}.spelling(), true);
  }
}

}  // namespace grapnel
