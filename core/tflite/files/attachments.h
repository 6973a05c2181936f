#pragma once

#include <string>
#include <string_view>

// The ZIP archive of labels and the like, with which a file may end.
namespace grapnel::tflite {

bool isArchive(std::string_view tail);
// The end of a file, which began at `from`, for a file in which it begins at `to`.
std::string movedArchive(std::string_view tail, std::size_t from, std::size_t to);

}  // namespace grapnel::tflite
