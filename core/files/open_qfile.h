#pragma once

// For sources that read through Qt. No header may include this one, so no interface shows Qt.

#include <QFile>
#include <filesystem>

namespace grapnel {

// Unlike QFile's own `open`, it takes a name of any bytes. Fails with the cause alone.
void openToRead(QFile& file, const std::filesystem::path& path);

}  // namespace grapnel
