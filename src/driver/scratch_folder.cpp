#include "driver/scratch_folder.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"

namespace edgewise {

ScratchFolder::ScratchFolder() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  path_ = parent + "/edgewise-XXXXXX";
  if (::mkdtemp(path_.data()) == nullptr) {
    fail("cannot make a folder in '{}': {}; set TMPDIR to another", parent, std::generic_category().message(errno));
  }
}

void ScratchFolder::remove() const {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace edgewise
