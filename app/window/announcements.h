#pragma once

#include <QString>

#include "views/panels/notices.h"

namespace grapnel {

class Document;

// Notices that belong to no one controller.

// Replaces all notices with what there is to say about the model that has just been read.
void announceModel(Notices& notices, const Document& document);
// Posts `lead`, which is markup, and the first sentence of each remark. The rest is in the details.
void postBriefly(Notices& notices, Notices::Topic topic, Notices::Tone tone, const QString& lead,
                 const std::vector<std::string>& remarks);
// `news` is markup.
void offerToVerify(Notices& notices, const QString& news);

}  // namespace grapnel
