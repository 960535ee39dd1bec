#include "data/test_data.hpp"

#include <algorithm>

#include <unistd.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "data/in_file.hpp"
#include "data/sources.hpp"
#include "data/tensor_proto.hpp"

namespace edgewise {
namespace {

std::string input_path(const std::string& folder, size_t index) { return fmt::format("{}/input_{}.pb", folder, index); }

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

class TestDataset final : public Dataset {
 public:
  TestDataset(std::vector<SourceFile> folders, std::span<const Port> inputs)
      : folders_(std::move(folders)), inputs_(inputs.begin(), inputs.end()) {}

  int64_t size() const override { return std::ssize(folders_); }

  std::vector<Tensor> sample(int64_t index) const override { return tensors_of(data(index), inputs_); }

  std::vector<Datum> data(int64_t index) const override {
    check_index(*this, index);
    return read_test_inputs(folders_[index].path, inputs_);
  }

  std::string name(int64_t index) const override { return folders_.at(index).name; }

 private:
  std::vector<SourceFile> folders_;
  std::vector<Port> inputs_;
};

}  // namespace

bool is_test_data_set(const std::string& folder) { return exists(input_path(folder, 0)); }

std::vector<Datum> read_test_inputs(const std::string& folder, std::span<const Port> inputs) {
  std::vector<NamedDatum> stored;
  while (exists(input_path(folder, stored.size()))) {
    const std::string path = input_path(folder, stored.size());
    const SharedBytes contents = map_file(path);
    const Type type = stored.size() < inputs.size() ? inputs[stored.size()].type : Type();
    stored.push_back(in_file(path, [&] { return decode_datum_proto(contents, type); }));
  }
  std::vector<Datum> values;
  for (const Port& input : inputs) {
    const auto is_named = [&](const NamedDatum& value) { return value.name == input.name; };
    const auto named = std::find_if(stored.begin(), stored.end(), is_named);
    if (named != stored.end()) values.push_back(named->datum);
  }
  if (values.size() == inputs.size()) return values;

  if (stored.size() != inputs.size()) {
    fail("'{}' holds {}, but the model takes {}; give an input_K.pb for each", folder,
         count_of(std::ssize(stored), "input tensor"), quoted_names(inputs));
  }
  values.clear();
  for (const NamedDatum& value : stored) {
    values.push_back(value.datum);
  }
  return values;
}

void write_test_outputs(const std::string& folder, std::span<const Port> outputs, std::span<const Datum> values) {
  std::vector<FileContents> files;
  for (size_t i = 0; i < outputs.size(); ++i) {
    files.push_back({fmt::format("{}/output_{}.pb", folder, i),
                     encode_datum_proto({outputs[i].name, values[i]}, outputs[i].type.is_optional)});
  }
  write_files(files);
}

std::unique_ptr<Dataset> open_test_data(std::vector<SourceFile> folders, std::span<const Port> inputs) {
  return std::make_unique<TestDataset>(std::move(folders), inputs);
}

}  // namespace edgewise
