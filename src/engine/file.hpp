#pragma once

#include <string>

#include "base/bytes.hpp"
#include "engine/engine.hpp"

// The engine file; docs/engine-format.md describes it.

namespace edgewise {

inline constexpr uint32_t kEngineFormatVersion = 1;

/// Whether the bytes start as an engine does.
bool looks_like_engine(const SharedBytes& file);

/// Equal engines give identical bytes.
std::string serialize_engine(const Engine& engine);

/// Writes the same bytes to a file, whole or not at all, without a copy of the weights in memory. Returns their number.
int64_t save_engine(const Engine& engine, const std::string& path);

/// Trusts nothing: it checks every byte, and validates the program. Weights stay in `file`. Errors name `path`.
Engine parse_engine(const SharedBytes& file, const std::string& path);

Engine load_engine(const std::string& path);

}  // namespace edgewise
