#include "driver/manifest.hpp"

#include <algorithm>
#include <filesystem>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "ir/parts.hpp"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

/// Reading this kind never recurses, however deep a file is nested. The ordered kind copies its members as it grows.
using Json = nlohmann::json;
using OrderedJson = nlohmann::ordered_json;

constexpr std::string_view kFormat = "edgewise-manifest";
constexpr int kVersion = 1;

Model join_files(const Json& json, const fs::path& folder, UnknownOperators unknown) {
  const Json& version = json.at("version");
  if (!version.is_number()) fail("its version is no number; export the model again");
  if (version != kVersion) {
    fail("it has version {}, and this Edgewise reads {}; use a newer one", version.dump(), kVersion);
  }
  std::vector<Model> parts;
  std::set<std::string> files;
  for (const Json& part : json.at("parts")) {
    const fs::path file = part.at("file").get<std::string>();
    if (file != file.filename()) fail("the part '{}' must lie beside it, and be named without a folder", file.string());
    const std::string path = (folder / file).string();
    if (!files.insert(path).second) fail("it lists the part '{}' twice; export the model again", file.string());
    parts.push_back(load_onnx(path, unknown));
    files.merge(parts.back().info.data_files);
  }
  if (parts.empty()) fail("it lists no part; export the model again");

  std::vector<const Graph*> graphs;
  ModelInfo info = parts.front().info;
  info.operator_counts.clear();
  info.data_files = std::move(files);
  for (const Model& part : parts) {
    graphs.push_back(&part.graph);
    info.opset = std::max(info.opset, part.info.opset);
    for (const auto& [name, count] : part.info.operator_counts) {
      info.operator_counts[name] += count;
    }
  }
  const auto inputs = json.at("inputs").get<std::vector<std::string>>();
  Graph whole = join_parts(graphs, json.at("outputs").get<std::vector<std::string>>(), inputs);
  for (const Value* input : whole.inputs()) {
    if (std::ranges::count(inputs, input->name()) == 0) {
      fail("a part takes '{}', which no earlier one gives; export the model again", input->name());
    }
  }
  return {std::move(whole), std::move(info)};
}

}  // namespace

std::string encode_manifest(const Manifest& manifest) {
  OrderedJson json = {{"format", kFormat}, {"version", kVersion}, {"target", manifest.target}};
  json["inputs"] = manifest.inputs;
  json["outputs"] = manifest.outputs;
  for (const Manifest::Part& part : manifest.parts) {
    OrderedJson entry = {{"file", part.file}, {"runs_on", part.is_on_device ? "device" : "host"}};
    entry["inputs"] = part.inputs;
    entry["outputs"] = part.outputs;
    json["parts"].push_back(std::move(entry));
  }
  try {
    return json.dump(2) + "\n";
  } catch (const OrderedJson::type_error&) {
    fail("a manifest holds only names in UTF-8; rename the file, or the model's tensors");
  }
}

bool looks_like_manifest(std::string_view contents) {
  const size_t start = contents.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  return start != std::string_view::npos && contents[start] == '{' && contents.find(kFormat) != std::string_view::npos;
}

Model load_manifest(std::string_view contents, const std::string& path, UnknownOperators unknown) {
  try {
    return join_files(Json::parse(contents), fs::path(path).parent_path(), unknown);
  } catch (const Json::exception& error) {
    fail("the manifest '{}' is damaged ({}); export the model again", path, error.what());
  } catch (const Error& error) {
    throw error.within(fmt::format("the manifest '{}'", path));
  }
}

}  // namespace edgewise
