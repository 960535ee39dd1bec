#include <filesystem>

#include <gtest/gtest.h>

#include "base/file.hpp"
#include "engine_sections.hpp"
#include "targets.hpp"

namespace edgewise::fuzz {
namespace {

std::string contents_of(const std::string& path) { return std::string(map_file(path).text()); }

TEST(Fuzz, EveryKeptInputIsTakenOrRefused) {
  for (const Target& target : all_targets()) {
    size_t inputs = 0;
    for (const auto& entry :
         std::filesystem::directory_iterator(std::filesystem::path(EDGEWISE_INPUTS) / target.name)) {
      SCOPED_TRACE(entry.path().string());
      EXPECT_NO_THROW(allow_refusal([&] { target.take(contents_of(entry.path())); }));
      ++inputs;
    }
    EXPECT_GT(inputs, 0U) << target.name;
  }
}

TEST(Fuzz, MemoryIsCappedOnlyWhileAnInputIsTaken) {
  size_t allocated = 0;
  const auto allocate = [&] { allocated = std::string(size_t{32} << 20, ' ').size(); };
  allow_refusal(allocate);
  EXPECT_EQ(allocated, 0U);
  allocate();
  EXPECT_GT(allocated, 0U);
}

// Or the fuzzer would only ever try the first checks.
TEST(Fuzz, SoundFilesGoAllTheWay) {
  const auto stored = [](const char* name) { return contents_of(std::string(EDGEWISE_STORED "/") + name); };
  take_onnx(stored("model.onnx"));
  take_plan(stored("plan.json") + '\0' + stored("plan.json.moments"));
  take_description(stored("fabric.json"));
  take_description(stored("vta_config.json"));
  take_labels("a.png,1\nb c.jpg,2\ndogs/d.png,0\n");
  for (const char* name : {"cpu.engine", "vta-pynq.engine", "dataflow-4.engine"}) {
    const std::string engine = stored(name);
    EXPECT_EQ(join_engine(split_engine(engine).value()), engine);
    take_engine(engine);
  }
}

}  // namespace
}  // namespace edgewise::fuzz
