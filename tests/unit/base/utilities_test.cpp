#include <csignal>
#include <limits>
#include <set>

#include <sys/resource.h>

#include "base/arithmetic.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "support/scratch.hpp"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();

TEST(Arithmetic, OverflowIsAnError) {
  EXPECT_EQ(checked_add(kLargest - 1, 1), kLargest);
  EXPECT_EQ(checked_multiply(-3, 4), -12);
  expect_refusal([] { checked_add(kLargest, 1); }, {"does not fit"});
  expect_refusal([] { checked_multiply(-kLargest - 1, -1); }, {"does not fit"});
}

TEST(Arithmetic, DivisionRoundsAsItSays) {
  EXPECT_EQ(floor_divide(7, 2), 3);
  EXPECT_EQ(floor_divide(-7, 2), -4);
  EXPECT_EQ(floor_divide(-8, 2), -4);
  EXPECT_EQ(ceil_divide(-7, 2), -3);
  EXPECT_EQ(ceil_divide(kLargest, 2), int64_t{1} << 62);
  EXPECT_EQ(round_up(17, 8), 24);
  EXPECT_EQ(round_up(16, 8), 16);
}

TEST(Error, GainsPlacesAndKeepsItsKind) {
  const Error error = Error(ErrorKind::kUsage, "wrong").within("node").within("file");
  EXPECT_STREQ(error.what(), "file: node: wrong");
  EXPECT_EQ(error.kind(), ErrorKind::kUsage);
}

TEST(Bytes, ChecksumIsTheStandardCrc32) {
  const SharedBytes digits = SharedBytes::copy_of("123456789");
  EXPECT_EQ(checksum(digits.bytes), 0xcbf43926U);
  EXPECT_EQ(checksum(digits.bytes.subspan(4), checksum(digits.bytes.first(4))), 0xcbf43926U);
  EXPECT_EQ(checksum({}, 7), 7U);
}

TEST(Bytes, AllocationIsAlignedAndZeroed) {
  const std::shared_ptr<std::byte> memory = allocate_aligned(100);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(memory.get()) % kAlignment, 0U);
  EXPECT_EQ(std::count(memory.get(), memory.get() + 100, std::byte{0}), 100);
  expect_refusal([] { allocate_aligned(std::numeric_limits<size_t>::max()); }, {"out of memory"});
}

TEST(Random, IsSplitMix64AndStaysWithinItsBounds) {
  Random random(0);
  EXPECT_EQ(random.bits(), 0xe220a8397b1dcdafULL);
  std::set<int64_t> seen;
  for (int i = 0; i < 200; ++i) {
    seen.insert(random.integer(-2, 1));
    EXPECT_NEAR(random.uniform(3, 5), 4, 1);
  }
  EXPECT_EQ(seen, (std::set<int64_t>{-2, -1, 0, 1}));
  EXPECT_NE(random.integer(-kLargest - 1, kLargest), random.integer(-kLargest - 1, kLargest));
}

TEST(Text, Formats) {
  const std::vector<std::string> letters = {"a", "b", "c", "d", "e"};
  const std::vector<std::pair<std::string, std::string>> cases = {
      {join(letters, "-"), "a-b-c-d-e"},
      {join(std::vector<int64_t>{1, -2}), "1, -2"},
      {join_some(letters), "a, b, c and 2 more"},
      {join_some(letters, 5), "a, b, c, d, e"},
      {count_of(1, "layer"), "1 layer"},
      {count_of(1054, "layer"), "1,054 layers"},
      {with_commas(-100), "-100"},
      {with_commas(-1234567), "-1,234,567"},
      {format_bytes(999), "999 B"},
      {format_bytes(11'690'000), "11.7 MB"},
      {format_bytes(999'600), "1 MB"},
      {format_magnitude(1'814'000'000), "1.81 G"},
      {format_magnitude(kLargest), "9.22 E"},
  };
  for (const auto& [actual, expected] : cases) {
    EXPECT_EQ(actual, expected);
  }
}

TEST(File, AMappingOutlivesTheFileThatIsWrittenOverIt) {
  const Scratch folder;
  const SharedBytes before = map_file(folder.write("file", "old"));
  write_file(folder.path("file"), "newer");
  EXPECT_EQ(before.text(), "old");
  EXPECT_EQ(map_file(folder.path("file")).text(), "newer");
  EXPECT_EQ(map_file(folder.write("empty", "")).text(), "");
}

/// While it lives, writing fails part of the way, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit = {bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST(File, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const Scratch folder;
  const std::string path = folder.write("file", "old");
  const auto write_too_much = [&] {
    const FileSizeLimit limit(100);
    write_file(path, std::string(1000, 'x'));
  };
  expect_refusal(write_too_much, {"cannot write", path});
  EXPECT_EQ(map_file(path).text(), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), fs::directory_iterator()), 1);
}

TEST(File, WritingThroughALinkKeepsTheLink) {
  const Scratch folder;
  fs::create_symlink(folder.write("target", "old"), folder.path("link"));
  write_file(folder.path("link"), "new");
  EXPECT_TRUE(fs::is_symlink(folder.path("link")));
  EXPECT_EQ(map_file(folder.path("target")).text(), "new");
}

TEST(File, ErrorsNameTheFile) {
  const Scratch folder;
  expect_refusal([&] { map_file(folder.path("absent")); }, {"cannot open", "absent"});
  expect_refusal([&] { map_file(folder.path()); }, {"is a folder"});
  expect_refusal([&] { write_file(folder.path("absent/file"), ""); }, {"cannot write", "absent/file"});
  expect_refusal([&] { check_writable(folder.path("absent/file")); }, {"cannot write", "absent/file"});
  expect_refusal([&] { check_writable(folder.path()); }, {"cannot write"});
  EXPECT_NO_THROW(check_writable(folder.path("new")));
}

}  // namespace
}  // namespace edgewise
