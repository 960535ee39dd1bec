#pragma once

#include <optional>
#include <string>

#include "onnx/model.hpp"

namespace edgewise {

/// An ONNX file that can be read back before it takes its place. Unless it is published, it leaves nothing behind.
class StagedModel {
 public:
  explicit StagedModel(const std::string& destination);
  StagedModel(const StagedModel&) = delete;
  StagedModel& operator=(const StagedModel&) = delete;
  ~StagedModel();

  /// Where to write it for now. The file's name is the final one, as that of its external data is made from it.
  const std::string& path() const { return path_; }

  /// Replaces what was saved before. It fails where publishing would write over the model's own external data.
  SavedModel save(const Model& model, std::optional<int> opset = std::nullopt);
  void save_bytes(std::string_view contents);

  void publish();

 private:
  std::string data_destination() const;

  std::string destination_;
  bool is_stream_;
  std::string folder_;
  std::string path_;
  std::optional<std::string> data_path_;
};

}  // namespace edgewise
