#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/function_ref.hpp"
#include "engine/engine.hpp"

// What the fuzzer does with the bytes of each kind of file. CONTRIBUTING.md tells how to run it.

namespace edgewise::fuzz {

/// It tells the fuzzer how to change an input without breaking its frame.
enum class Format { kBytes, kProtobuf, kEngine, kVtaEngine };

struct Target {
  std::string_view name;
  Format format;
  void (*take)(std::string_view bytes);
};

std::span<const Target> all_targets();

/// A refusal is an answer. Whatever else `work` throws is a fault, and goes on.
void allow_refusal(FunctionRef<void()> work);

/// For what Edgewise has written itself: it turns a refusal into a fault.
void forbid_refusal(FunctionRef<void()> work);

/// Writes a file that lasts until the next one of that name, and returns its path.
std::string scratch_file(std::string_view name, std::string_view bytes);

/// Loads what compiling gave, and runs it on random input unless that is a lot of work.
void reload_and_run(const Engine& engine);

void take_onnx(std::string_view bytes);
void take_text(std::string_view bytes);
void take_plan(std::string_view bytes);
void take_description(std::string_view bytes);
void take_engine(std::string_view bytes);
void take_arrays(std::string_view bytes);
void take_labels(std::string_view bytes);
void take_image(std::string_view bytes);

}  // namespace edgewise::fuzz
