#include "core/files/mapped_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "core/files/file_stamp.h"
#include "core/files/open_qfile.h"
#include "kernels/error.h"

namespace grapnel {

// The signal handler can take no lock, so these are used again and never freed.
struct WatchedMapping {
  std::atomic<char*> first = nullptr;
  std::atomic<std::size_t> size = 0;
  std::atomic<bool> isTorn = false;
  WatchedMapping* next = nullptr;
};

namespace {

std::atomic<WatchedMapping*> mappings = nullptr;
struct sigaction earlierBusAction{};

// To read past the end of a file that has been shortened raises SIGBUS.
void coverWithZeros(int signal, siginfo_t* fault, void*) {
  const auto* address = static_cast<const char*>(fault->si_addr);
  for (WatchedMapping* mapping = mappings; mapping; mapping = mapping->next) {
    char* const first = mapping->first;
    if (!first || address < first || address >= first + mapping->size) continue;
    mapping->isTorn = true;
    if (mmap(first, mapping->size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
        MAP_FAILED)
      return;
  }
  sigaction(signal, &earlierBusAction, nullptr);
  raise(signal);
}

WatchedMapping& watchMapping(char* first, std::size_t size) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (!mappings) {
    struct sigaction action{};
    action.sa_sigaction = coverWithZeros;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &earlierBusAction);
  }
  WatchedMapping* mapping = mappings;
  while (mapping && mapping->first) mapping = mapping->next;
  if (!mapping) mappings = mapping = new WatchedMapping{.next = mappings};
  mapping->isTorn = false;
  mapping->size = size;
  mapping->first = first;
  return *mapping;
}

}  // namespace

struct MappedFile::State {
  std::filesystem::path path;
  QFile file;
  FileStamp stamp;
  // Null for an empty file.
  WatchedMapping* mapping = nullptr;
};

MappedFile::MappedFile(const std::filesystem::path& path) : state_(std::make_unique<State>()) {
  state_->path = path;
  QFile& file = state_->file;
  openToRead(file, path);
  state_->stamp = FileStamp(file.handle());
  if (const qint64 size = file.size(); size > 0) {
    auto* first = reinterpret_cast<char*>(file.map(0, size));
    if (!first) fail("{}", file.errorString().toStdString());
    state_->mapping = &watchMapping(first, size);
  }
  // A model may have a file for each of thousands of weights. Once handles run short, a file is
  // closed, and checked for changes by its path.
  if (file.handle() > sysconf(_SC_OPEN_MAX) / 2) file.close();
}

MappedFile::~MappedFile() {
  if (state_->mapping) state_->mapping->first = nullptr;
}

std::string_view MappedFile::bytes() const {
  const WatchedMapping* mapping = state_->mapping;
  return mapping ? std::string_view(mapping->first, mapping->size) : "";
}

bool MappedFile::isIntact() const {
  const QFile& file = state_->file;
  const FileStamp now = file.isOpen() ? FileStamp(file.handle()) : FileStamp(state_->path);
  return now.isStill(state_->stamp) && !(state_->mapping && state_->mapping->isTorn);
}

}  // namespace grapnel
