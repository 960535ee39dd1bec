#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/file_draft.hpp"
#include "base/function_ref.hpp"
#include "onnx/model.hpp"

namespace edgewise {

/// An ONNX file, or one that goes with it, that can be read back before it takes its place. Until it is published it
/// has no name, so that not even a kill leaves it behind. Only the external data of a model over 2 GB has a hidden one.
class StagedModel {
 public:
  explicit StagedModel(const std::string& destination);
  StagedModel(const StagedModel&) = delete;
  StagedModel& operator=(const StagedModel&) = delete;
  ~StagedModel();

  /// Each replaces what was saved before. It fails where publishing would write over the model's own external data.
  SavedModel save(const Model& model, std::optional<int> opset = std::nullopt);
  void save_bytes(std::string_view contents);

  /// For a function that writes one file, to the path that it is given.
  void save_with(FunctionRef<void(const std::string& path)> write);

  /// What `save` wrote.
  Model load() const;

  void publish();

 private:
  void take_hidden_file();
  void drop_hidden_data();
  void draft(std::span<const SharedBytes> pieces);

  std::string destination_;
  bool is_stream_;
  std::string hidden_path_;                 // exists only between the end of a write and `take_hidden_file`
  std::optional<std::string> hidden_data_;  // which `contents_` refers to
  SharedBytes contents_;
  std::optional<FileDraft> draft_;  // none for a stream, which would take it at once
};

}  // namespace edgewise
