#pragma once

#include <string>
#include <vector>

#include "onnx/model.hpp"

namespace edgewise {

/// The parts of an exported model, which run in order and pass values by name.
struct Manifest {
  struct Part {
    std::string file;  // beside the manifest
    bool is_on_device;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
  };

  std::string target;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Part> parts;
};

std::string encode_manifest(const Manifest& manifest);

bool looks_like_manifest(std::string_view contents);

/// The parts joined into one model, whose data files they are. Errors name the file.
Model load_manifest(std::string_view contents, const std::string& path, UnknownOperators unknown);

}  // namespace edgewise
