#pragma once

#include <span>
#include <string>

#include "base/bytes.hpp"

namespace edgewise {

/// A file that is written from pieces, so that nobody need hold it whole. It takes the place of the old one only on
/// `commit`, and leaves no trace otherwise. Until then it has no name, so that not even a kill leaves one, if the file
/// system allows that. A device or a pipe is written at once.
class FileDraft {
 public:
  FileDraft(std::string path, std::span<const SharedBytes> pieces);
  FileDraft(const FileDraft&) = delete;
  FileDraft& operator=(const FileDraft&) = delete;
  ~FileDraft() { discard(); }

  void commit();

 private:
  void discard();

  std::string path_;
  std::string target_;  // where links lead
  std::string draft_;   // empty when there is nothing left to rename
  int nameless_ = -1;   // the descriptor of a draft that has yet to get that name
};

/// Whether it is a device or a pipe, which a rename would replace instead of writing to.
bool is_stream_file(const std::string& path);

size_t total_size(std::span<const SharedBytes> pieces);
std::string joined_pieces(std::span<const SharedBytes> pieces);

}  // namespace edgewise
