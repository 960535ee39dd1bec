#pragma once

#include <map>
#include <string>

#include "onnx/proto.hpp"
#include "tensor/tensor.hpp"

namespace edgewise {

/// Fails, with ONNX's name for it, on an element type that we lack.
DType onnx_dtype(int64_t code);

/// Turns the stored tensors of one model into Tensors, in place wherever their bytes allow.
class TensorLoader {
 public:
  TensorLoader(SharedBytes model_file, std::string model_path)
      : model_file_(std::move(model_file)), model_path_(std::move(model_path)) {}

  Tensor load(const TensorProto& proto);
  Tensor load(const SparseTensorProto& proto);

 private:
  SharedBytes in_model_file(std::string_view part) const;
  SharedBytes joined(const Runs& runs) const;
  SharedBytes external_bytes(const Entries& entries, size_t size);

  SharedBytes model_file_;
  std::string model_path_;
  std::map<std::string, SharedBytes> external_files_;  // by location
  size_t dense_bytes_ = 0;                             // of all sparse tensors so far
};

}  // namespace edgewise
