#include "targets.hpp"

#include <array>
#include <filesystem>
#include <fstream>
#include <new>

#include "base/error.hpp"
#include "driver/scratch_folder.hpp"
#include "memory_cap.hpp"

namespace edgewise::fuzz {

std::span<const Target> all_targets() {
  static constexpr std::array<Target, 9> kTargets = {{
      {"onnx", Format::kProtobuf, take_onnx},
      {"engine", Format::kEngine, take_engine},
      {"vta", Format::kVtaEngine, take_engine},
      {"text", Format::kBytes, take_text},
      {"plan", Format::kBytes, take_plan},
      {"description", Format::kBytes, take_description},
      {"arrays", Format::kBytes, take_arrays},
      {"labels", Format::kBytes, take_labels},
      {"image", Format::kBytes, take_image},
  }};
  return kTargets;
}

void allow_refusal(FunctionRef<void()> work) {
  const MemoryCap cap;
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal) throw;
  } catch (const std::bad_alloc&) {
    // The user reads "out of memory".
  }
}

void forbid_refusal(FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("out of memory") != std::string_view::npos) throw;
    fail_internal("Edgewise refuses what it wrote: {}", error.what());
  }
}

std::string scratch_file(std::string_view name, std::string_view bytes) {
  static const ScratchFolder folder;
  const std::filesystem::path path = folder.path_of(name);
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path.string();
}

}  // namespace edgewise::fuzz
