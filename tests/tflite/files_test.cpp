#include <gmock/gmock.h>

#include <QFile>
#include <cstring>
#include <random>

#include "core/tflite/files/record.h"
#include "names/tflite.h"
#include "passes/tools/export.h"
#include "tests/fuzz/targets.h"
#include "tests/support/errors.h"
#include "tests/support/net.h"
#include "tests/support/scratch.h"
#include "tests/tflite/models.h"

namespace grapnel::test {

namespace {

using tflite::Record;

std::string bytesOf(const std::string& name) {
  QFile file(QString::fromStdString(liteFile(name)));
  EXPECT_TRUE(file.open(QFile::ReadOnly));
  return file.readAll().toStdString();
}

Record treeOf(const std::string& bytes) { return tflite::decode(Bytes(bytes)).root; }

std::string spelled(const Record& root) {
  std::string file;
  for (const Bytes& part : tflite::encode(root)) file += part.view();
  return file;
}

class TfLiteFiles : public testing::Test {
 protected:
  std::string rewritten(const std::string& bytes, const Pipeline& pipeline = {}) {
    const History history = runPipeline(readModel(folder.write("in.tflite", bytes)), pipeline);
    exportModel(history, history.size(), pipeline, folder.path("out.tflite"));
    return folder.read("out.tflite");
  }

  std::string errorFromReading(const std::string& bytes) {
    return errorFrom([&] { readModel(folder.write("in.tflite", bytes)); });
  }

  Scratch folder;
};

TEST_F(TfLiteFiles, ComeBackFieldForFieldWithNoPass) {
  for (const char* name : {"flex", "half", "integer", "loop", "lstm"})
    EXPECT_EQ(rewritten(bytesOf(name), {.passes = Names()}), spelled(treeOf(bytesOf(name))))
        << name;
}

TEST_F(TfLiteFiles, AreRecognisedByTheirFirstBytes) {
  EXPECT_EQ(readModel(folder.write("model.bin", bytesOf("half"))).dialect->format().name, "TFLite");
}

TEST_F(TfLiteFiles, KeepTheirSignatureAndMetadataAndAlignTheirWeights) {
  const Record before = treeOf(bytesOf("transposed"));
  const Bytes file(rewritten(bytesOf("transposed")));
  const Record after = tflite::decode(file).root;
  const auto outputOf = [](const Record& root) {
    const Record& entry =
        root.children(tflite::attr::signature_defs).at(0).children(tflite::attr::outputs).at(0);
    const Record& tensor = root.children(tflite::attr::subgraphs)[0]
                               .children(tflite::attr::tensors)
                               .at(entry.integer(tflite::attr::tensor_index));
    return std::tuple(entry.text(tflite::attr::name), tensor.text(tflite::attr::name),
                      tensor.integers(tflite::attr::shape));
  };
  const auto metadataOf = [](const Record& root) {
    std::map<std::string, std::string> all;
    for (const Record& entry : root.children(tflite::attr::metadata))
      all[entry.text(tflite::attr::name)] = root.children(tflite::attr::buffers)
                                                .at(entry.integer(tflite::attr::buffer))
                                                .text(tflite::attr::data);
    return all;
  };
  EXPECT_EQ(outputOf(after), outputOf(before));
  EXPECT_EQ(metadataOf(after), metadataOf(before));
  EXPECT_THAT(metadataOf(after), testing::Not(IsEmpty()));
  for (const Record& buffer : after.children(tflite::attr::buffers)) {
    const Bytes& data = buffer.bytes(tflite::attr::data);
    EXPECT_TRUE(data.empty() || (data.data() - file.data()) % tflite::kAlignment == 0);
  }
}

TEST_F(TfLiteFiles, KeepTheirWeightsAfterTheFlatBuffer) {
  Record root = treeOf(bytesOf("transposed"));
  std::string weights;
  constexpr std::int64_t kStart = 1 << 14;
  for (Record& buffer : root.editChildren(tflite::attr::buffers)) {
    const std::string data = buffer.text(tflite::attr::data);
    if (data.empty()) continue;
    buffer = Record("Buffer")
                 .set(tflite::attr::offset, kStart + std::ssize(weights))
                 .set(tflite::attr::size, std::int64_t{std::ssize(data)});
    weights += data;
  }
  std::string file = spelled(root);
  file.resize(kStart);
  EXPECT_GT(treeOf(rewritten(file + weights))
                .children(tflite::attr::buffers)
                .back()
                .integer(tflite::attr::offset),
            1);
  EXPECT_THAT(errorFromReading(file + weights.substr(1)), HasSubstr("truncated"));
}

TEST_F(TfLiteFiles, KeepTheArchiveAtTheirEnd) {
  const std::string emptyArchive = "PK\5\6" + std::string(16, 0) + std::string("\6\0labels", 8);
  EXPECT_THAT(rewritten(bytesOf("transposed") + emptyArchive), testing::EndsWith("labels"));
}

TEST_F(TfLiteFiles, WithAFieldThatWouldBeLostOpenAndAreNotWritten) {
  // A root table whose list of fields is longer than the schema's, and is put after the file.
  std::string file = spelled(treeOf(bytesOf("transposed")));
  const auto at = [&]<class T>(std::size_t place, T value) {
    std::memcpy(&value, &file[place], sizeof value);
    return value;
  };
  const std::int32_t root = at(0, std::int32_t{});
  const std::int32_t fields = root - at(root, std::int32_t{});
  std::string longer = file.substr(fields, at(fields, std::uint16_t{}));
  longer.resize(62);
  longer += longer.substr(4, 2);
  longer[0] = 64;
  const std::int32_t distance = root - static_cast<std::int32_t>(file.size());
  std::memcpy(&file[root], &distance, sizeof distance);
  EXPECT_EQ(errorFromReading(file + longer), "");
  EXPECT_THAT(errorFrom([&] { rewritten(file + longer); }),
              HasSubstr("newer than Grapnel's schema"));
  EXPECT_FALSE(folder.has("out.tflite"));
}

TEST_F(TfLiteFiles, WithBadReferencesAreRefusedWithThePlace) {
  Record root = treeOf(bytesOf("classifier"));
  root.editChildren(tflite::attr::subgraphs)[0]
      .editChildren(tflite::attr::operators)[0]
      .setIntegers(tflite::attr::inputs, {999});
  EXPECT_THAT(errorFromReading(spelled(root)), HasSubstr("subgraph 0: it refers to tensor 999"));
  EXPECT_THAT(errorFromReading(bytesOf("classifier").substr(0, 900)), HasSubstr("truncated"));
  EXPECT_THAT(errorFromReading(""), HasSubstr("empty"));
}

TEST_F(TfLiteFiles, WithDamageAreAcceptedOrRefusedWithAnError) {
  std::mt19937 random(1);
  int accepted = 0;
  for (const char* name : {"decoder", "half", "integer", "loop", "lstm"}) {
    for (int round = 0; round < 40; ++round) {
      std::string bytes = bytesOf(name);
      bytes[random() % (bytes.size() / 4) * 4] = static_cast<char>(random() % 8);
      accepted += feedModel(bytes) ? 1 : 0;
    }
  }
  EXPECT_GT(accepted, 20);
  EXPECT_LT(accepted, 200);
}

}  // namespace

}  // namespace grapnel::test
