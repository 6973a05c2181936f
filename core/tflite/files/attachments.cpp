#include "core/tflite/files/attachments.h"

#include <QtEndian>
#include <cstdint>

#include "kernels/error.h"

namespace grapnel::tflite {

namespace {

constexpr std::string_view kEnd = "PK\x05\x06";
constexpr std::size_t kEndSize = 22;
constexpr std::size_t kEntrySize = 46;

}  // namespace

bool isArchive(std::string_view tail) {
  const std::size_t end = tail.rfind(kEnd);
  return end != std::string_view::npos && tail.size() - end >= kEndSize;
}

std::string movedArchive(std::string_view tail, std::size_t from, std::size_t to) {
  std::string moved(tail);
  const auto wide = [&](std::size_t at) { return qFromLittleEndian<quint32>(&moved[at]); };
  const auto narrow = [&](std::size_t at) { return qFromLittleEndian<quint16>(&moved[at]); };
  const auto shift = [&](std::size_t at) {
    const std::size_t place = wide(at) + to - from;
    if (place >= UINT32_MAX) fail("the files that are attached to the model would lie past 4 GB");
    qToLittleEndian(static_cast<quint32>(place), &moved[at]);
  };
  const std::size_t end = tail.rfind(kEnd);
  const std::size_t directory = end - wide(end + 12);
  // An archive that counts from its own start reads the same anywhere.
  if (directory > end || wide(end + 16) != from + directory) return moved;
  shift(end + 16);
  for (std::size_t entry = directory; entry + kEntrySize <= end;
       entry += kEntrySize + narrow(entry + 28) + narrow(entry + 30) + narrow(entry + 32))
    shift(entry + 42);
  return moved;
}

}  // namespace grapnel::tflite
