#include "base/file_draft.hpp"

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const std::string& path, int code) {
  fail("cannot write '{}': {}", path, std::generic_category().message(code));
}

std::string path_of_descriptor(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

/// Negative where the file system has no such files, or they could not be given a name afterwards.
int open_nameless_beside(const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  const int descriptor = ::open(folder.empty() ? "." : folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
  if (descriptor < 0 || ::access(path_of_descriptor(descriptor).c_str(), F_OK) == 0) return descriptor;
  ::close(descriptor);
  return -1;
}

/// Writes and closes the file. Returns the error's number, or zero.
int write_pieces(std::FILE* file, std::span<const SharedBytes> pieces, bool to_disk) {
  if (file == nullptr) return errno;
  bool works = true;
  for (const SharedBytes& piece : pieces) {
    const size_t size = piece.bytes.size();
    works = works && (size == 0 || std::fwrite(piece.bytes.data(), 1, size, file) == size);
  }
  works = works && std::fflush(file) == 0 && (!to_disk || ::fsync(::fileno(file)) == 0);
  const int code = works ? 0 : errno;
  return std::fclose(file) != 0 && works ? errno : code;
}

}  // namespace

FileDraft::FileDraft(std::string path, std::span<const SharedBytes> pieces) : path_(std::move(path)) {
  if (is_stream_file(path_)) {
    if (const int code = write_pieces(std::fopen(path_.c_str(), "we"), pieces, false); code != 0) {
      fail_to_write(path_, code);
    }
    return;
  }
  static std::atomic<unsigned> serial = 0;
  std::error_code missing;
  target_ = fs::canonical(path_, missing).string();
  if (missing) target_ = path_;
  draft_ = fmt::format("{}.{}-{}.partial", target_, ::getpid(), serial++);
  nameless_ = open_nameless_beside(target_);
  std::FILE* file =
      nameless_ >= 0 ? ::fdopen(::fcntl(nameless_, F_DUPFD_CLOEXEC, 0), "w") : std::fopen(draft_.c_str(), "wxe");
  if (file == nullptr && nameless_ < 0) fail_to_write(path_, errno);  // a file of that name is not ours to remove
  if (const int code = write_pieces(file, pieces, true); code != 0) {
    discard();
    fail_to_write(path_, code);
  }
}

void FileDraft::discard() {
  if (nameless_ >= 0) {
    ::close(std::exchange(nameless_, -1));
  } else if (!draft_.empty()) {
    ::unlink(draft_.c_str());
  }
  draft_.clear();
}

void FileDraft::commit() {
  if (nameless_ >= 0) {
    // A link cannot replace a file, so the whole draft has a name of its own for a moment.
    if (::linkat(AT_FDCWD, path_of_descriptor(nameless_).c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_to_write(path_, errno);
    }
    ::close(std::exchange(nameless_, -1));
  }
  if (!draft_.empty() && std::rename(draft_.c_str(), target_.c_str()) != 0) fail_to_write(path_, errno);
  draft_.clear();
}

bool is_stream_file(const std::string& path) {
  std::error_code missing;
  return fs::is_other(path, missing);
}

size_t total_size(std::span<const SharedBytes> pieces) {
  size_t size = 0;
  for (const SharedBytes& piece : pieces) {
    size += piece.bytes.size();
  }
  return size;
}

std::string joined_pieces(std::span<const SharedBytes> pieces) {
  std::string bytes;
  bytes.reserve(total_size(pieces));
  for (const SharedBytes& piece : pieces) {
    bytes += piece.text();
  }
  return bytes;
}

}  // namespace edgewise
