#pragma once

#include <span>
#include <string>

#include "base/bytes.hpp"

namespace edgewise {

/// A file that is written from pieces, so that nobody need hold it whole. It takes the place of the old one only on
/// `commit`, and leaves no trace otherwise. A device or a pipe is written at once.
class FileDraft {
 public:
  FileDraft(std::string path, std::span<const SharedBytes> pieces);
  FileDraft(const FileDraft&) = delete;
  FileDraft& operator=(const FileDraft&) = delete;
  ~FileDraft();

  void commit();

 private:
  std::string path_;
  std::string target_;  // where links lead
  std::string draft_;   // empty when there is nothing left to rename
};

/// Whether it is a device or a pipe, which a rename would replace instead of writing to.
bool is_stream_file(const std::string& path);

size_t total_size(std::span<const SharedBytes> pieces);
std::string joined_pieces(std::span<const SharedBytes> pieces);

}  // namespace edgewise
