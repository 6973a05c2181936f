#include "kernels/platform.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <mutex>

// An idle OpenMP thread spins for milliseconds, and on a busy machine keeps the thread that it
// waits for from a core. libgomp has no call to shorten that, and reads its setting before `main`
// could set one. So the setting gets its default here.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's name is reserved.
extern "C" char* getenv(const char* name) noexcept {
  static char briefSpin[] = "1000";
  char* value = secure_getenv(name);
  const bool isSpin = std::string_view(name) == "GOMP_SPINCOUNT";
  return isSpin && !value && !secure_getenv("OMP_WAIT_POLICY") ? briefSpin : value;
}

namespace grapnel::platform {

namespace fs = std::filesystem;

// The signal handler can take no lock, so these are used again and never freed.
struct MappingGuard::Entry {
  std::atomic<char*> first = nullptr;
  std::atomic<std::size_t> size = 0;
  std::atomic<bool> isTorn = false;
  Entry* next = nullptr;
};

namespace {

constexpr int kWriting = O_WRONLY | O_CLOEXEC;

std::atomic<MappingGuard::Entry*> mappings = nullptr;
std::mutex mappingsMutex;
struct sigaction earlierBusAction{};

// To read past the end of a file that has been shortened raises SIGBUS.
void coverWithZeros(int signal, siginfo_t* fault, void*) {
  const auto* address = static_cast<const char*>(fault->si_addr);
  for (MappingGuard::Entry* mapping = mappings; mapping; mapping = mapping->next) {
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

MappingGuard::Entry& watchMapping(char* first, std::size_t size) {
  const std::scoped_lock lock(mappingsMutex);
  if (!mappings) {
    struct sigaction action{};
    action.sa_sigaction = coverWithZeros;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &earlierBusAction);
  }
  MappingGuard::Entry* mapping = mappings;
  while (mapping && mapping->first) mapping = mapping->next;
  if (!mapping) mappings = mapping = new MappingGuard::Entry{.next = mappings};
  mapping->isTorn = false;
  mapping->size = size;
  mapping->first = first;
  return *mapping;
}

FileStamp stampFrom(const struct stat& facts) {
  return {.identity = facts.st_ino,
          .size = facts.st_size,
          .names = facts.st_nlink,
          .modified = {facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec},
          .changed = {facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec}};
}

}  // namespace

double memoryBytes() {
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
}

std::size_t lastLevelCacheBytes() {
  // sysconf reports a whole socket's cache, which one core of a chiplet cannot reach.
  std::size_t kilobytes = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kilobytes;
  return kilobytes * 1024;
}

std::string processorName() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);)
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  return "";
}

double waitedForCoresMs() {
  double total = 0;
  std::error_code unreadable;
  for (const auto& thread : fs::directory_iterator("/proc/self/task", unreadable)) {
    double ranNs = 0;
    double waitedNs = 0;
    std::ifstream(thread.path() / "schedstat") >> ranNs >> waitedNs;
    total += waitedNs / 1e6;
  }
  return total;
}

bool errorsGoToTerminal() { return isatty(STDERR_FILENO) != 0; }

void surviveFileSizeLimit() { std::signal(SIGXFSZ, SIG_IGN); }

std::string describeCrash(int code) {
  return code == SIGKILL ? "was killed, as happens when memory runs out"
                         : fmt::format("crashed with signal {}", code);
}

std::shared_ptr<void> allocateAligned(std::size_t bytes) {
  constexpr std::size_t kLine = 64;
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  // A sweep over small pages spends much of its time on address translation.
  const std::size_t alignment = bytes >= kHugePage ? kHugePage : kLine;
  const std::size_t padded = (bytes / alignment + 1) * alignment;
  std::shared_ptr<void> memory(std::aligned_alloc(alignment, padded), std::free);
  if (memory && alignment == kHugePage) madvise(memory.get(), padded, MADV_HUGEPAGE);
  return memory;
}

void discardPages(char* first, std::size_t size) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* aligned = first;
  if (std::align(page, page, aligned, size)) madvise(aligned, size / page * page, MADV_DONTNEED);
}

MappingGuard::MappingGuard(char* first, std::size_t size) : entry_(watchMapping(first, size)) {}

MappingGuard::~MappingGuard() { entry_.first = nullptr; }

bool MappingGuard::isTorn() const { return entry_.isTorn; }

void leaveOnDisk(std::string_view bytes) {
  // To read one page may map its neighbours too.
  constexpr std::size_t kNeighbourhood = 2 << 20;
  const std::scoped_lock lock(mappingsMutex);
  for (const MappingGuard::Entry* mapping = mappings; mapping; mapping = mapping->next) {
    char* const first = mapping->first;
    if (!first || bytes.data() < first || bytes.data() >= first + mapping->size) continue;
    const std::size_t at = bytes.data() - first;
    // A mapping need not begin where a neighbourhood does.
    const std::size_t begin = (at - std::min(at, kNeighbourhood)) / kNeighbourhood * kNeighbourhood;
    const std::size_t end =
        std::min<std::size_t>(at + bytes.size() + kNeighbourhood, mapping->size);
    madvise(first + begin, end - begin, MADV_DONTNEED);
    return;
  }
}

std::shared_ptr<const char> mapTemporaryCopy(std::string_view bytes) {
  // Many systems keep /tmp in memory.
  const char* folder = secure_getenv("TMPDIR");
  const int handle =
      open(folder ? folder : "/var/tmp", O_RDWR | O_CLOEXEC | O_TMPFILE, S_IRUSR | S_IWUSR);
  if (handle < 0) return nullptr;
  const std::size_t size = bytes.size();
  // Linux caches what one call writes as a whole, and a look at one byte then maps all of it.
  constexpr std::size_t kAtOnce = 128 << 10;
  constexpr std::size_t kInMemory = 64 * kAtOnce;
  bool isWritten = true;
  for (std::size_t at = 0; isWritten && at < size; at += kAtOnce) {
    isWritten = writeAll(handle, bytes.substr(at, kAtOnce));
    if (at > 0 && at % kInMemory == 0) leaveOnDisk(bytes.substr(at - kInMemory, kInMemory));
  }
  void* mapped = isWritten ? mmap(nullptr, size, PROT_READ, MAP_SHARED, handle, 0) : MAP_FAILED;
  close(handle);
  if (mapped == MAP_FAILED) return nullptr;
  auto* first = static_cast<char*>(mapped);
  return {first, [guard = std::make_shared<MappingGuard>(first, size), size](char* at) mutable {
            guard.reset();
            munmap(at, size);
          }};
}

FileStamp stampOf(const fs::path& path) {
  struct stat facts{};
  stat(path.c_str(), &facts);
  return stampFrom(facts);
}

FileStamp stampOf(int handle) {
  struct stat facts{};
  fstat(handle, &facts);
  return stampFrom(facts);
}

bool mayRead(const fs::path& path) { return access(path.c_str(), R_OK) == 0; }

bool mayWrite(const fs::path& path) { return access(path.c_str(), W_OK) == 0; }

long mostOpenFiles() { return sysconf(_SC_OPEN_MAX); }

int openToRead(const fs::path& path) { return open(path.c_str(), O_RDONLY | O_CLOEXEC); }

int createFile(const fs::path& path) {
  return open(path.c_str(), kWriting | O_CREAT | O_EXCL, DEFFILEMODE);
}

int createNamelessFile(const fs::path& folder) {
  return open(folder.c_str(), kWriting | O_TMPFILE, DEFFILEMODE);
}

bool giveName(int handle, const fs::path& path) {
  return linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", handle).c_str(), AT_FDCWD, path.c_str(),
                AT_SYMLINK_FOLLOW) == 0;
}

void copyPermissions(const fs::path& from, int handle) {
  if (struct stat old{}; stat(from.c_str(), &old) == 0) fchmod(handle, old.st_mode & ACCESSPERMS);
}

bool writeAll(int handle, std::string_view bytes) {
  // On a full disk, a write stops short and reports no error. The next one names the cause.
  while (!bytes.empty()) {
    const ssize_t written = write(handle, bytes.data(), bytes.size());
    if (written <= 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

void beginSync(int handle) { sync_file_range(handle, 0, 0, SYNC_FILE_RANGE_WRITE); }

bool syncFile(int handle) { return fsync(handle) == 0; }

bool closeFile(int handle) { return close(handle) == 0; }

fs::path createUniqueFolder(const fs::path& start) {
  std::string name = start.native() + "XXXXXX";
  return mkdtemp(name.data()) ? name : "";
}

bool exchangeNames(const fs::path& a, const fs::path& b) {
  return renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
}

}  // namespace grapnel::platform
