#include "data/npz.hpp"

#include <algorithm>
#include <cstdio>
#include <mutex>

#include <zip.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "data/in_file.hpp"
#include "data/npy.hpp"

namespace edgewise {
namespace {

constexpr std::string_view kSuffix = ".npy";

using ZipSource = std::unique_ptr<zip_source_t, void (*)(zip_source_t*)>;
using ZipArchive = std::unique_ptr<zip_t, void (*)(zip_t*)>;
using ZipMember = std::unique_ptr<zip_file_t, int (*)(zip_file_t*)>;

/// Borrows `contents`.
ZipSource source_of(std::string_view contents) {
  ZipSource source(zip_source_buffer_create(contents.data(), contents.size(), 0, nullptr), zip_source_free);
  if (!source) fail("out of memory: cannot open a zip archive");
  return source;
}

ZipArchive open_archive(const ZipSource& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  ZipArchive archive(zip_open_from_source(source.get(), flags, &error), zip_discard);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (!archive) fail("this .npz is cut short or damaged ({}); write it again with numpy.savez", reason);
  zip_source_keep(source.get());  // the archive took over one reference
  return archive;
}

/// Fewer than `size` only at the member's end.
size_t read_some(const ZipMember& member, std::byte* to, size_t size) {
  const zip_int64_t count = zip_fread(member.get(), to, size);
  if (count < 0) fail("the archive is damaged: {}", zip_file_strerror(member.get()));
  return count;
}

SharedBytes read_exactly(const ZipMember& member, size_t size) {
  const std::shared_ptr<std::byte> storage = allocate_aligned(size);
  for (size_t done = 0; done < size;) {
    constexpr size_t kLargestRead = size_t{1} << 30;  // zlib counts in 32 bits
    const size_t count = read_some(member, storage.get() + done, std::min(size - done, kLargestRead));
    if (count == 0) fail("the archive is damaged: an array is cut short");
    done += count;
  }
  return {{storage.get(), size}, storage};
}

/// libzip compares a member's checksum when a read meets its end.
void verify_rest(const ZipMember& member) {
  std::vector<std::byte> chunk(size_t{1} << 16);
  while (read_some(member, chunk.data(), chunk.size()) > 0) {
  }
}

/// A compressed member is held whole, so the size that it states must be in proportion to the bytes that it has.
void check_stated_size(const zip_stat_t& status, size_t archive_size) {
  const bool is_stored = status.comp_method == ZIP_CM_STORE;
  if (status.comp_size > archive_size || status.size > INT64_MAX || (is_stored && status.size != status.comp_size)) {
    fail("the archive is damaged: it does not hold the {} bytes that it states; write it again with numpy.savez",
         status.size);
  }
  constexpr uint64_t kAlwaysInflated = 1'000'000'000;
  constexpr uint64_t kMostExpansion = 100;
  if (status.size > std::max(kAlwaysInflated, kMostExpansion * status.comp_size)) {
    fail(
        "{} would inflate to {}, but past {} the limit is {} times the compressed size; save it uncompressed, with "
        "numpy.savez",
        format_bytes(static_cast<int64_t>(status.comp_size)), format_bytes(static_cast<int64_t>(status.size)),
        format_bytes(kAlwaysInflated), kMostExpansion);
  }
}

void add_member(zip_t* archive, const std::string& key, std::string_view contents) {
  ZipSource source = source_of(contents);
  const std::string name = key + std::string(kSuffix);
  const zip_int64_t index = zip_file_add(archive, name.c_str(), source.get(), ZIP_FL_ENC_GUESS);
  if (index < 0) fail("cannot store the array '{}': {}", key, zip_strerror(archive));
  zip_source_keep(source.get());  // the archive took over one reference

  // Noon, because libzip passes it through local time, and clocks change at night.
  constexpr zip_uint16_t kNoon = 12 << 11;
  constexpr zip_uint16_t kFirstOfJanuary1980 = 1 << 5 | 1;
  if (zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_dostime(archive, index, kNoon, kFirstOfJanuary1980, 0) != 0) {
    fail("cannot store the array '{}': {}", key, zip_strerror(archive));
  }
}

std::string contents_of(const ZipSource& source) {
  zip_stat_t status;
  if (zip_source_stat(source.get(), &status) != 0 || zip_source_open(source.get()) != 0) {
    fail_internal("cannot reopen a zip archive in memory");
  }
  std::string contents(status.size, '\0');
  const zip_int64_t count = zip_source_read(source.get(), contents.data(), contents.size());
  zip_source_close(source.get());
  if (count != std::ssize(contents)) fail_internal("cannot read a zip archive in memory");
  return contents;
}

std::string encode_npz(std::span<const NamedTensor> arrays) {
  // libzip writes nothing for an archive with no members. That is just an end record with every field zero.
  if (arrays.empty()) return "PK\5\6" + std::string(18, '\0');

  std::vector<std::string> members;
  for (const NamedTensor& array : arrays) {
    members.push_back(encode_npy(array.tensor));
  }
  const ZipSource target = source_of({});
  ZipArchive archive = open_archive(target, ZIP_TRUNCATE);
  for (size_t i = 0; i < arrays.size(); ++i) {
    add_member(archive.get(), arrays[i].name, members[i]);
  }
  zip_t* closing = archive.release();
  if (zip_close(closing) != 0) {
    archive.reset(closing);
    fail("cannot build the archive: {}", zip_strerror(closing));
  }
  members.clear();
  return contents_of(target);
}

}  // namespace

class NpzFile::Archive {
 public:
  explicit Archive(SharedBytes contents)
      : contents_(std::move(contents)), zip_(open_archive(source_of(contents_.text()), ZIP_RDONLY)) {
    members_.resize(zip_get_num_entries(zip_.get(), 0));
    for (size_t index = 0; index < members_.size(); ++index) {
      if (zip_stat_index(zip_.get(), index, 0, &members_[index].status) != 0) {
        fail("the archive is damaged: {}", zip_strerror(zip_.get()));
      }
    }
  }

  size_t count() const { return members_.size(); }
  std::string_view name(size_t index) const { return members_.at(index).status.name; }
  size_t size(size_t index) const { return members_.at(index).status.size; }

  /// Comes before any `read` of the member.
  SharedBytes head(size_t index) {
    const std::lock_guard lock(mutex_);
    const ZipMember member = open_member(index);
    check_stated_size(members_.at(index).status, contents_.bytes.size());
    return read_exactly(member, std::min(size(index), kNpyHeadSize));
  }

  SharedBytes read(size_t index, size_t offset, size_t count) {
    const std::lock_guard lock(mutex_);
    Member& member = members_.at(index);
    if (!member.read) member.read = member.status.comp_method == ZIP_CM_STORE ? open_stored(index) : inflate(index);
    return member.read(offset, count);
  }

 private:
  struct Member {
    zip_stat_t status{};
    RangeReader read;  // set once the checksum has passed
  };

  ZipMember open_member(size_t index) {
    ZipMember member(zip_fopen_index(zip_.get(), index, 0), zip_fclose);
    if (!member) fail("cannot read '{}' in the archive: {}", name(index), zip_strerror(zip_.get()));
    return member;
  }

  RangeReader open_stored(size_t index) {
    verify_rest(open_member(index));
    return [this, index](size_t offset, size_t count) {
      const ZipMember member = open_member(index);
      if (zip_fseek(member.get(), static_cast<zip_int64_t>(offset), SEEK_SET) != 0) {
        fail("the archive is damaged: {}", zip_file_strerror(member.get()));
      }
      return read_exactly(member, count);
    };
  }

  /// A compressed member cannot be entered in the middle, so it is kept whole.
  RangeReader inflate(size_t index) {
    const ZipMember member = open_member(index);
    const SharedBytes whole = read_exactly(member, size(index));
    std::byte surplus{};  // this read also has the checksum compared
    if (read_some(member, &surplus, 1) > 0) fail("the archive is damaged: an array is longer than it states");
    return reader_of(whole);
  }

  SharedBytes contents_;
  ZipArchive zip_;
  std::vector<Member> members_;
  std::mutex mutex_;
};

bool is_npz(std::string_view contents) { return contents.starts_with("PK"); }

NpzFile::NpzFile(SharedBytes contents) : archive_(std::make_shared<Archive>(std::move(contents))) {
  for (size_t index = 0; index < archive_->count(); ++index) {
    std::string_view key = archive_->name(index);
    if (key.ends_with(kSuffix)) key.remove_suffix(kSuffix.size());
    keys_.emplace_back(key);
  }
}

StoredArray NpzFile::open(size_t key_index) const {
  const RangeReader read = [archive = archive_, key_index](size_t offset, size_t count) {
    return archive->read(key_index, offset, count);
  };
  try {
    return open_npy(archive_->head(key_index).text(), archive_->size(key_index), read);
  } catch (const Error& error) {
    throw error.within(fmt::format("array '{}'", keys_.at(key_index)));
  }
}

void write_npz(const std::string& path, std::span<const NamedTensor> arrays) {
  write_file(path, in_file(path, [&] { return encode_npz(arrays); }));
}

}  // namespace edgewise
