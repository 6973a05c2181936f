#include "app/model_request.h"

#include <QRegularExpression>
#include <QStringList>

#include "app/example.h"
#include "core/analysis/model_inference.h"
#include "core/formats/model_file.h"
#include "kernels/error.h"

namespace grapnel {

void applyInputShape(Model& model, const std::string& assignment) {
  const std::size_t equals = assignment.rfind('=');
  if (equals == std::string::npos)
    fail("{} is no input shape: write it as NAME=1,224,224,3", assignment);
  static const QRegularExpression kSeparators("[\\s,x×()\\[\\]]+");
  Dims dims;
  for (const QString& word : QString::fromStdString(assignment.substr(equals + 1))
                                 .split(kSeparators, Qt::SkipEmptyParts)) {
    bool isNumber = false;
    const Dim size = word.toLongLong(&isNumber);
    if (isNumber ? size < -1 : word != "?" && word != "None")
      fail("{} is no input shape: {} is not a size", assignment, word.toStdString());
    dims.push_back(isNumber ? size : -1);
  }
  setInputShape(model, std::string_view(assignment).substr(0, equals), dims);
}

Model loadModel(const ModelRequest& request) {
  if (!request.example && request.path.empty())
    fail("MODEL is required: name a file, or use --example");
  Model model = request.example ? exampleModel() : readModel(request.path);
  for (const std::string& assignment : request.inputShapes) applyInputShape(model, assignment);
  return model;
}

}  // namespace grapnel
