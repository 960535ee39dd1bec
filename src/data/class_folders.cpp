#include "data/class_folders.hpp"

#include <algorithm>
#include <map>
#include <string>

#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise {
namespace {

constexpr std::string_view kWayOut = "give a file of file,label rows instead";

std::string folder_of(const Dataset& dataset, int64_t sample) {
  const std::string name = dataset.name(sample);
  const size_t slash = name.find('/');
  if (slash == std::string::npos) fail("'{}' lies in no class's folder; move it into one, or {}", name, kWayOut);
  return name.substr(0, slash);
}

bool is_number(const std::string& name) { return name.find_first_not_of("0123456789") == std::string::npos; }

/// As text, 10 comes before 2. Some sets mean that order, and others the numbers.
void check_order_of_numbers(const std::map<std::string, int64_t>& folders) {
  if (!std::ranges::all_of(folders, [](const auto& folder) { return is_number(folder.first); })) return;
  const auto is_longer = [](const auto& a, const auto& b) { return a.first.size() > b.first.size(); };
  const auto early = std::ranges::adjacent_find(folders, is_longer);
  if (early == folders.end()) return;
  fail("the folder '{}' sorts before '{}', so the order of the classes is unclear; pad the numbers with zeros, or {}",
       early->first, std::next(early)->first, kWayOut);
}

}  // namespace

std::vector<int64_t> labels_of_folders(const Dataset& dataset, int64_t classes) {
  std::map<std::string, int64_t> folders;
  for (int64_t sample = 0; sample < dataset.size(); ++sample) {
    folders.emplace(folder_of(dataset, sample), 0);
  }
  if (std::ssize(folders) != classes) {
    fail("the samples lie in {}, but the model has {} classes, so it is unclear which is which; {}",
         count_of(std::ssize(folders), "folder"), classes, kWayOut);
  }
  check_order_of_numbers(folders);
  int64_t next = 0;
  for (auto& [name, label] : folders) {
    label = next++;
  }

  std::vector<int64_t> labels;
  for (int64_t sample = 0; sample < dataset.size(); ++sample) {
    labels.push_back(folders.at(folder_of(dataset, sample)));
  }
  return labels;
}

}  // namespace edgewise
