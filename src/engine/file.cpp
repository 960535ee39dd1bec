#include "engine/file.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/file_draft.hpp"
#include "base/file_kind.hpp"
#include "engine/metadata.hpp"

namespace edgewise {
namespace {

static_assert(std::endian::native == std::endian::little, "engine files are little-endian, and are read in place");

constexpr std::string_view kMagic = "EDGEWISE";

enum SectionKind : uint32_t { kMetadataSection = 1, kWeightsSection = 2 };

struct Header {
  std::array<char, kMagic.size()> magic;
  uint32_t version;
  uint32_t section_count;
  uint64_t length;
  uint32_t reserved;
  uint32_t checksum;  // of the header before this field, and of the table
};

struct SectionEntry {
  uint32_t kind;
  uint32_t checksum;  // of the section, and of the padding before it
  uint64_t offset;
  uint64_t size;
};

static_assert(sizeof(Header) == 32 && sizeof(SectionEntry) == 24);

template <class T>
T read_at(std::span<const std::byte> bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

size_t table_end(const Header& header) { return sizeof(Header) + header.section_count * sizeof(SectionEntry); }

uint32_t header_checksum(std::span<const std::byte> file, const Header& header) {
  const uint32_t of_header = checksum(file.first(offsetof(Header, checksum)));
  return checksum(file.subspan(sizeof(Header), table_end(header) - sizeof(Header)), of_header);
}

[[noreturn]] void fail_damaged(std::string_view how) { fail("{}; copy it again, or compile the model anew", how); }

Header read_header(const SharedBytes& file) {
  if (!looks_like_engine(file)) {
    const std::optional<std::string_view> kind = identify_other_file(file.text());
    fail("this is no Edgewise engine, which `edgewise compile` makes from an ONNX model{}{}", kind ? ". It is " : "",
         kind.value_or(""));
  }
  if (file.bytes.size() < sizeof(Header)) fail_damaged("the engine is cut off");
  const auto header = read_at<Header>(file.bytes, 0);
  if (header.version > kEngineFormatVersion) {
    fail("the engine has format version {}, and this Edgewise reads up to {}; upgrade it, or compile the model anew",
         header.version, kEngineFormatVersion);
  }
  if (header.length != file.bytes.size()) {
    fail_damaged(fmt::format("the engine should have {} bytes, but has {}", header.length, file.bytes.size()));
  }
  const bool table_fits = header.section_count <= (header.length - sizeof(Header)) / sizeof(SectionEntry);
  if (!table_fits || header_checksum(file.bytes, header) != header.checksum) {
    fail_damaged("the engine's header is damaged");
  }
  return header;
}

/// Piece by piece, so that a mapped file never lies in memory as a whole.
uint32_t checksum_of_part(const SharedBytes& file, uint64_t begin, uint64_t end) {
  constexpr uint64_t kPiece = 1 << 20;
  uint32_t so_far = 0;
  for (uint64_t at = begin; at < end; at += kPiece) {
    const SharedBytes piece{file.bytes.subspan(at, std::min(kPiece, end - at)), file.owner};
    so_far = checksum(piece.bytes, so_far);
    if (end - begin > kPiece) release_pages(piece);
  }
  return so_far;
}

std::map<uint32_t, SharedBytes> read_sections(const SharedBytes& file) {
  const Header header = read_header(file);
  std::map<uint32_t, SharedBytes> sections;
  uint64_t checked = table_end(header);
  for (size_t i = 0; i < header.section_count; ++i) {
    const auto entry = read_at<SectionEntry>(file.bytes, sizeof(Header) + i * sizeof(SectionEntry));
    const bool fits =
        entry.offset >= checked && entry.offset <= header.length && entry.size <= header.length - entry.offset;
    const uint64_t end = entry.offset + entry.size;
    if (!fits || checksum_of_part(file, checked, end) != entry.checksum) {
      fail_damaged("the engine is damaged: a checksum does not match");
    }
    sections[entry.kind] = {file.bytes.subspan(entry.offset, entry.size), file.owner};
    checked = end;
  }
  if (checked != header.length || !sections.contains(kMetadataSection)) fail_damaged("the engine lacks a section");
  return sections;
}

void check_shape_ranges(const Engine& engine) {
  for (const Port& input : engine.program.input_ports()) {
    const auto found = engine.shape_ranges.find(input.name);
    if (found == engine.shape_ranges.end()) continue;
    for (const Extents* bound : {&found->second.min, &found->second.opt, &found->second.max}) {
      const size_t rank = input.type.shape ? input.type.shape->size() : found->second.opt.size();
      if (bound->size() != rank) fail("the shape range of the input '{}' has the wrong rank", input.name);
    }
  }
}

std::vector<SharedBytes> encode_engine(const Engine& engine) {
  const metadata::Sections contents = metadata::write(engine);
  const std::array<std::pair<SectionKind, std::vector<SharedBytes>>, 2> sections = {
      {{kMetadataSection, {SharedBytes::copy_of(contents.metadata)}}, {kWeightsSection, contents.weights}}};

  Header header{.version = kEngineFormatVersion, .section_count = sections.size()};
  kMagic.copy(header.magic.data(), kMagic.size());
  std::string head(table_end(header), '\0');
  header.length = head.size();
  std::vector<SharedBytes> pieces(1);
  for (size_t i = 0; i < sections.size(); ++i) {
    const auto& [kind, content] = sections[i];
    const uint64_t offset = round_up(static_cast<int64_t>(header.length), kAlignment);
    pieces.push_back(SharedBytes::copy_of(std::string(offset - header.length, '\0')));
    SectionEntry entry{kind, checksum(pieces.back().bytes), offset, total_size(content)};
    for (const SharedBytes& piece : content) {
      entry.checksum = checksum(piece.bytes, entry.checksum);
      pieces.push_back(piece);
    }
    header.length = entry.offset + entry.size;
    std::memcpy(head.data() + sizeof(Header) + i * sizeof(SectionEntry), &entry, sizeof entry);
  }
  std::memcpy(head.data(), &header, sizeof header);
  header.checksum = header_checksum(std::as_bytes(std::span(head)), header);
  std::memcpy(head.data(), &header, sizeof header);
  pieces.front() = SharedBytes::copy_of(head);
  return pieces;
}

}  // namespace

bool looks_like_engine(const SharedBytes& file) { return file.text().starts_with(kMagic); }

std::string serialize_engine(const Engine& engine) { return joined_pieces(encode_engine(engine)); }

int64_t save_engine(const Engine& engine, const std::string& path) {
  const std::vector<SharedBytes> pieces = encode_engine(engine);
  FileDraft(path, pieces).commit();
  return static_cast<int64_t>(total_size(pieces));
}

Engine parse_engine(const SharedBytes& file, const std::string& path) {
  try {
    std::map<uint32_t, SharedBytes> sections = read_sections(file);
    Engine engine = metadata::read(sections[kMetadataSection].text(), sections[kWeightsSection]);
    engine.file = file;
    validate(engine.program);
    check_shape_ranges(engine);
    return engine;
  } catch (const Error& error) {
    throw error.within(path);
  }
}

Engine load_engine(const std::string& path) { return parse_engine(map_file(path), path); }

}  // namespace edgewise
