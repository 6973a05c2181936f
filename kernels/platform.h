#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "kernels/file_stamp.h"

// All that Grapnel asks of the operating system, beyond the standard library and Qt. A port to
// another system replaces platform.cpp, which is for Linux.

namespace grapnel::platform {

// The machine.

double memoryBytes();
// As far as one core can reach it. Zero where it is not known.
std::size_t lastLevelCacheBytes();
// Empty where it is not known.
std::string processorName();
// For how long this program's threads have been ready to run and had no core, all together.
double waitedForCoresMs();

// The program.

bool errorsGoToTerminal();
// A write past the limit on file sizes then fails like any other, and does not end the program.
void surviveFileSizeLimit();
// How another program ended, by the code of its crash: "crashed with signal 11".
std::string describeCrash(int code);

// Memory.

// It begins on a cache line, and lies in large pages if it fills one. Null where there is none.
std::shared_ptr<void> allocateAligned(std::size_t bytes);

// Gives the pages of a block back to the system, which an allocator may put off for long. Its bytes
// are lost.
void discardPages(char* first, std::size_t size);

// While it lives, a mapped file that another program has shortened reads as zeros. Without it,
// such a read ends this program.
class MappingGuard {
 public:
  MappingGuard(char* first, std::size_t size);
  ~MappingGuard();
  MappingGuard(const MappingGuard&) = delete;
  MappingGuard& operator=(const MappingGuard&) = delete;

  // Whether that has happened.
  bool isTorn() const;

  struct Entry;

 private:
  Entry& entry_;
};

// Takes the pages of a file that is mapped under a guard out of this program's memory, until they
// are read again. It does nothing to other bytes.
void leaveOnDisk(std::string_view bytes);

// Writes the bytes to a file with no name, in $TMPDIR or else /var/tmp, and maps that under a
// guard. Null where it cannot.
std::shared_ptr<const char> mapTemporaryCopy(std::string_view bytes);

// Files. A call that fails gives false, or a handle below zero, and leaves the cause in `errno`.

// All zeros where there is no such file.
FileStamp stampOf(const std::filesystem::path& path);
FileStamp stampOf(int handle);
bool mayRead(const std::filesystem::path& path);
bool mayWrite(const std::filesystem::path& path);
long mostOpenFiles();

// A folder too.
int openToRead(const std::filesystem::path& path);
// Fails where the name is taken.
int createFile(const std::filesystem::path& path);
// A file in the folder, which vanishes unless it gets a name. Not each file system has these.
int createNamelessFile(const std::filesystem::path& folder);
bool giveName(int handle, const std::filesystem::path& path);
// Gives the open file the permissions of another, if that exists.
void copyPermissions(const std::filesystem::path& from, int handle);
bool writeAll(int handle, std::string_view bytes);
// Lets the disk begin on what has been written. Only `syncFile` waits for it.
void beginSync(int handle);
bool syncFile(int handle);
bool closeFile(int handle);

// Makes a folder for this user alone, whose name is `start` and a few letters. Empty if it fails.
std::filesystem::path createUniqueFolder(const std::filesystem::path& start);
// In one step. Not each file system can.
bool exchangeNames(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace grapnel::platform
