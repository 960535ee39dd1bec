#pragma once

#include <string>
#include <unordered_map>

namespace edgewise {

/// Hands out names that differ from each other, for formats that refer to values by name.
class UniqueNames {
 public:
  /// Returns whether the name was still free.
  bool reserve(const std::string& name) { return last_suffixes_.emplace(name, 0).second; }

  /// `wanted` itself, or else the first free one of `wanted_1`, `wanted_2` and so on.
  std::string claim(const std::string& wanted) {
    std::string name = wanted;
    while (!reserve(name)) {
      name = wanted + "_" + std::to_string(++last_suffixes_[wanted]);
    }
    return name;
  }

 private:
  std::unordered_map<std::string, size_t> last_suffixes_;
};

}  // namespace edgewise
