#pragma once

#include <QString>

namespace grapnel {

class Document;
class Notices;

// Notices that belong to no one controller.

// Replaces all notices with what there is to say about the model that has just been read.
void announceModel(Notices& notices, const Document& document);
// `news` is markup.
void offerToVerify(Notices& notices, const QString& news);

}  // namespace grapnel
