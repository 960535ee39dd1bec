#include "base/file.hpp"

#include <array>
#include <cerrno>
#include <cstdlib>
#include <deque>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/file_draft.hpp"

namespace edgewise {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) ::close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int get() const { return number_; }

 private:
  int number_;
};

struct Unmapper {
  size_t size;

  void operator()(void* address) const { ::munmap(address, size); }
};

[[noreturn]] void fail_on(std::string_view action, const std::string& path, int code = errno) {
  fail("cannot {} '{}': {}", action, path, std::generic_category().message(code));
}

SharedBytes read_stream(const Descriptor& file, const std::string& path) {
  std::string contents;
  std::array<char, 1 << 16> chunk{};
  while (true) {
    const ssize_t count = ::read(file.get(), chunk.data(), chunk.size());
    if (count == 0) return SharedBytes::copy_of(contents);
    if (count < 0 && errno != EINTR) fail_on("read", path);
    if (count > 0) contents.append(chunk.data(), count);
  }
}

/// The file that `path` leads to, so that writing through a link keeps the link.
std::string resolve_links(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> resolved(::realpath(path.c_str(), nullptr), std::free);
  return resolved ? resolved.get() : path;
}

}  // namespace

SharedBytes map_file(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file.is_open() || ::fstat(file.get(), &status) != 0) fail_on("open", path);
  if (S_ISDIR(status.st_mode)) fail("'{}' is a folder; give a file", path);
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return read_stream(file, path);

  const auto size = static_cast<size_t>(status.st_size);
  void* address = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address == MAP_FAILED) return read_stream(file, path);
  const std::shared_ptr<void> owner(address, Unmapper{size});
  return {{static_cast<const std::byte*>(address), size}, owner};
}

void release_pages(const SharedBytes& part) {
  if (std::get_deleter<Unmapper>(part.owner) == nullptr) return;
  const auto page = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  void* start = const_cast<std::byte*>(part.bytes.data());
  size_t size = part.bytes.size();
  if (std::align(page, page, start, size) != nullptr) ::madvise(start, size / page * page, MADV_DONTNEED);
}

void check_writable(const std::string& path) {
  if (is_stream_file(path)) return;
  const std::string target = resolve_links(path);
  struct stat status {};
  if (::stat(target.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) fail_on("write", path, EISDIR);
  const size_t slash = target.rfind('/');
  const std::string folder = slash == std::string::npos ? "." : target.substr(0, slash + 1);
  if (::access(folder.c_str(), W_OK) != 0) fail_on("write", path);
}

void write_file(const std::string& path, std::string_view contents) {
  const SharedBytes piece{std::as_bytes(std::span(contents)), nullptr};
  FileDraft(path, {&piece, 1}).commit();
}

void write_files(std::span<const FileContents> files) {
  std::deque<FileDraft> drafts;
  for (const FileContents& file : files) {
    const SharedBytes piece{std::as_bytes(std::span(file.contents)), nullptr};
    drafts.emplace_back(file.path, std::span(&piece, 1));
  }
  for (FileDraft& draft : drafts) {
    draft.commit();
  }
}

}  // namespace edgewise
