#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/stored_array.hpp"
#include "tensor/tensor.hpp"

namespace edgewise {

bool is_npz(std::string_view contents);

/// A NumPy archive. Its arrays are read on demand, the uncompressed ones by range, and may outlive it.
class NpzFile {
 public:
  /// Errors do not name the file: the caller adds it.
  explicit NpzFile(SharedBytes contents);

  const std::vector<std::string>& keys() const { return keys_; }
  StoredArray open(size_t key_index) const;

 private:
  class Archive;

  std::shared_ptr<Archive> archive_;
  std::vector<std::string> keys_;
};

/// Writes an uncompressed archive, whole or not at all. Equal arrays give equal bytes. NumPy has no bfloat16, so that
/// is widened to float32.
void write_npz(const std::string& path, std::span<const NamedTensor> arrays);

}  // namespace edgewise
