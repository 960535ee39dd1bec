#pragma once

#include <string>

#include "base/error.hpp"

namespace edgewise {

/// Runs `work`, and puts the file's name before any error that comes of it.
template <class Work>
auto in_file(const std::string& path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw error.within(fmt::format("'{}'", path));
  }
}

}  // namespace edgewise
