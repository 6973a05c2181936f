#pragma once

#include <QString>
#include <string>
#include <vector>

namespace grapnel {

class Document;
class Notices;

// Notices that belong to no one controller.

// Replaces all notices with what there is to say about the model that has just been read.
void announceModel(Notices& notices, const Document& document);
void announceRemarks(Notices& notices, const QString& writtenPath,
                     const std::vector<std::string>& remarks);
// `news` is markup.
void offerToVerify(Notices& notices, const QString& news);

}  // namespace grapnel
