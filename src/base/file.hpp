#pragma once

#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace edgewise {

/// Maps a file into memory, or reads it where it cannot be mapped (a pipe). Errors name the file.
SharedBytes map_file(const std::string& path);

/// Where `part` lies in a mapped file, gives its memory back. It stays readable, and is then fetched again.
void release_pages(const SharedBytes& part);

/// Writes a file whole or not at all: the old one stays intact until the new one is complete.
void write_file(const std::string& path, std::string_view contents);

struct FileContents {
  std::string path;
  std::string contents;
};

/// The same for files that belong together: all are complete before any takes the place of an old one.
void write_files(std::span<const FileContents> files);

/// Fails as write_file would for a missing or read-only folder, so that long work can find out before it starts.
void check_writable(const std::string& path);

}  // namespace edgewise
