#include "base/file_draft.hpp"

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include <unistd.h>

#include "base/error.hpp"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const std::string& path, int code) {
  fail("cannot write '{}': {}", path, std::generic_category().message(code));
}

/// Writes and closes the file. Returns the error's number, or zero.
int write_pieces(std::FILE* file, std::span<const SharedBytes> pieces, bool to_disk) {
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
  if (!is_stream_file(path_)) {
    static std::atomic<unsigned> serial = 0;
    std::error_code missing;
    target_ = fs::canonical(path_, missing).string();
    if (missing) target_ = path_;
    draft_ = fmt::format("{}.{}-{}.partial", target_, ::getpid(), serial++);
  }
  std::FILE* file = draft_.empty() ? std::fopen(path_.c_str(), "we") : std::fopen(draft_.c_str(), "wxe");
  if (file == nullptr) fail_to_write(path_, errno);
  if (const int code = write_pieces(file, pieces, !draft_.empty()); code != 0) {
    if (!draft_.empty()) ::unlink(draft_.c_str());
    fail_to_write(path_, code);
  }
}

FileDraft::~FileDraft() {
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

void FileDraft::commit() {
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
