#include "engine_sections.hpp"

#include <cstdint>
#include <cstring>
#include <span>

#include "base/arithmetic.hpp"
#include "base/bytes.hpp"

namespace edgewise::fuzz {
namespace {

enum Offset : size_t { kVersion = 8, kSectionCount = 12, kLength = 16, kChecksum = 28, kTable = 32 };

struct Entry {
  uint32_t kind;
  uint32_t checksum;
  uint64_t offset;
  uint64_t size;

  bool lies_within(const std::string& file) const { return offset <= file.size() && size <= file.size() - offset; }
};

constexpr size_t entry_offset(size_t index) { return kTable + index * sizeof(Entry); }

template <class T>
T get(const std::string& file, size_t offset) {
  T value;
  std::memcpy(&value, file.data() + offset, sizeof value);
  return value;
}

template <class T>
void put(std::string& file, size_t offset, const T& value) {
  std::memcpy(file.data() + offset, &value, sizeof value);
}

uint32_t checksum_of(const std::string& file, size_t begin, size_t end, uint32_t previous = 0) {
  return checksum(std::as_bytes(std::span(file)).subspan(begin, end - begin), previous);
}

}  // namespace

std::optional<EngineSections> split_engine(const std::string& file) {
  if (file.size() < entry_offset(2)) return std::nullopt;
  const auto metadata = get<Entry>(file, entry_offset(0));
  const auto weights = get<Entry>(file, entry_offset(1));
  if (!metadata.lies_within(file) || !weights.lies_within(file)) return std::nullopt;
  return EngineSections{file.substr(metadata.offset, metadata.size), file.substr(weights.offset, weights.size)};
}

std::string join_engine(const EngineSections& sections) {
  std::string file = "EDGEWISE";
  file.resize(entry_offset(2));
  put<uint32_t>(file, kVersion, 1);
  put<uint32_t>(file, kSectionCount, 2);
  uint32_t index = 0;
  for (const std::string* section : {&sections.metadata, &sections.weights}) {
    file.resize(round_up(std::ssize(file), kAlignment));
    put(file, entry_offset(index), Entry{index + 1, 0, file.size(), section->size()});
    file += *section;
    ++index;
  }
  return resealed(std::move(file));
}

std::string resealed(std::string file) {
  if (file.size() < kTable) return file;
  put<uint64_t>(file, kLength, file.size());
  const auto count = get<uint32_t>(file, kSectionCount);
  if (entry_offset(count) > file.size()) return file;
  size_t covered = entry_offset(count);
  for (size_t i = 0; i < count; ++i) {
    auto entry = get<Entry>(file, entry_offset(i));
    if (!entry.lies_within(file) || entry.offset < covered) break;
    entry.checksum = checksum_of(file, covered, entry.offset + entry.size);
    put(file, entry_offset(i), entry);
    covered = entry.offset + entry.size;
  }
  put(file, kChecksum, checksum_of(file, kTable, entry_offset(count), checksum_of(file, 0, kChecksum)));
  return file;
}

}  // namespace edgewise::fuzz
