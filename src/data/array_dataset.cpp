#include <algorithm>
#include <mutex>

#include "base/arithmetic.hpp"
#include "base/file.hpp"
#include "data/in_file.hpp"
#include "data/npy.hpp"
#include "data/npz.hpp"
#include "data/other_data.hpp"
#include "data/sources.hpp"
#include "data/stacking.hpp"
#include "data/test_data.hpp"

namespace edgewise {
namespace {

std::vector<StoredArray> arrays_of_npz(const NpzFile& file, std::span<const Port> inputs) {
  const std::vector<std::string>& keys = file.keys();
  if (inputs.size() == 1 && keys.size() == 1) return {file.open(0)};
  std::vector<StoredArray> arrays;
  for (const Port& input : inputs) {
    const auto key = std::find(keys.begin(), keys.end(), input.name);
    if (key == keys.end()) {
      fail(
          "there is no array for the input '{}': the file holds {}, and the model takes {}; key each array by its "
          "input's name",
          input.name, quoted_keys(keys), quoted_names(inputs));
    }
    arrays.push_back(file.open(key - keys.begin()));
  }
  return arrays;
}

std::vector<StoredArray> arrays_of_file(const SharedBytes& contents, std::span<const Port> inputs) {
  if (is_npz(contents.text())) return arrays_of_npz(NpzFile(contents), inputs);
  if (!is_npy(contents.text())) {
    refuse_other_data(contents.text());
    fail(
        "this is not a .npy, .npz, JPEG or PNG file; give one of those, a folder of them, a test_data_set folder or "
        "'random'");
  }
  if (inputs.size() != 1) {
    fail("a .npy holds one array, but the model takes {}; give a .npz keyed by input name", quoted_names(inputs));
  }
  return {open_npy(contents)};
}

std::vector<StoredArray> arrays_of_test_data(const std::string& folder, std::span<const Port> inputs) {
  std::vector<StoredArray> arrays;
  for (const Datum& value : read_test_inputs(folder, inputs)) {
    arrays.push_back(StoredArray::of(value.tensor()));
  }
  return arrays;
}

/// Checks every file's shapes at the start, and then keeps one file open at a time.
class ArrayDataset final : public Dataset {
 public:
  ArrayDataset(std::vector<SourceFile> files, std::span<const Port> inputs, bool split_batch)
      : files_(std::move(files)), inputs_(inputs.begin(), inputs.end()), split_batch_(split_batch) {
    for (size_t file = 0; file < files_.size(); ++file) {
      starts_.push_back(checked_add(starts_.back(), stack_of(file)->size()));
    }
  }

  int64_t size() const override { return starts_.back(); }

  std::vector<Tensor> sample(int64_t index) const override {
    const size_t file = file_of(index);
    const std::shared_ptr<const SampleStack> stack = stack_of(file);
    return in_file(files_[file].path, [&] {
      if (stack->size() != starts_[file + 1] - starts_[file]) fail("the file changed while it was in use");
      return stack->sample(index - starts_[file]);
    });
  }

  std::string name(int64_t index) const override {
    const size_t file = file_of(index);
    if (starts_[file + 1] - starts_[file] == 1) return files_[file].name;
    return fmt::format("{}[{}]", files_[file].name, index - starts_[file]);
  }

 private:
  size_t file_of(int64_t index) const {
    check_index(*this, index);
    return std::upper_bound(starts_.begin(), starts_.end(), index) - starts_.begin() - 1;
  }

  std::vector<StoredArray> arrays_of(const std::string& path) const {
    if (is_test_data_set(path)) return arrays_of_test_data(path, inputs_);
    const SharedBytes contents = map_file(path);
    return in_file(path, [&] { return arrays_of_file(contents, inputs_); });
  }

  std::shared_ptr<const SampleStack> stack_of(size_t file) const {
    const std::lock_guard lock(mutex_);
    if (!open_stack_ || open_file_ != file) {
      const std::string& path = files_[file].path;
      const std::vector<StoredArray> arrays = arrays_of(path);
      open_stack_ = in_file(path, [&] { return std::make_shared<SampleStack>(arrays, inputs_, split_batch_); });
      open_file_ = file;
    }
    return open_stack_;
  }

  std::vector<SourceFile> files_;
  std::vector<Port> inputs_;
  bool split_batch_;
  std::vector<int64_t> starts_ = {0};  // the first sample of each file, and then the total

  mutable std::mutex mutex_;
  mutable size_t open_file_ = 0;
  mutable std::shared_ptr<const SampleStack> open_stack_;
};

}  // namespace

std::unique_ptr<Dataset> open_arrays(std::vector<SourceFile> files, std::span<const Port> inputs, bool split_batch) {
  return std::make_unique<ArrayDataset>(std::move(files), inputs, split_batch);
}

}  // namespace edgewise
