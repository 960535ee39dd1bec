#pragma once

#include <string>
#include <string_view>

namespace edgewise {

/// A new folder among the temporary files, which only this user can read. It goes when the object does.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { remove(); }

  void remove() const;

  std::string path_of(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

}  // namespace edgewise
