#pragma once

#include <optional>
#include <string>

// The frame of an engine file, written from docs/engine-format.md.

namespace edgewise::fuzz {

struct EngineSections {
  std::string metadata;
  std::string weights;
};

/// Nothing unless the table holds two sections that lie within the file.
std::optional<EngineSections> split_engine(const std::string& file);
std::string join_engine(const EngineSections& sections);

/// With the length and every checksum put right, so that the loader reads on.
std::string resealed(std::string file);

}  // namespace edgewise::fuzz
