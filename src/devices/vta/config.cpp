#include "devices/vta/config.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"
#include "devices/vta/instruction.hpp"

namespace edgewise::vta {
namespace {

constexpr std::array<std::string_view, 6> kBoards = {"sim", "tsim", "pynq", "ultra96", "zcu104", "de10nano"};
constexpr std::array<std::string_view, 2> kRevisions = {"0.0.1", "0.0.2"};
constexpr std::array<std::string_view, 2> kTruths = {"false", "true"};

struct NumberKey {
  std::string_view name;
  int Config::*member;
  int least;
  int most;
};

constexpr std::array<NumberKey, 7> kNumberKeys = {{
    {"LOG_BATCH", &Config::log_batch, 0, 6},
    {"LOG_BLOCK", &Config::log_block, 1, 7},
    {"LOG_UOP_BUFF_SIZE", &Config::log_uop_bytes, 3, 24},
    {"LOG_INP_BUFF_SIZE", &Config::log_inp_bytes, 1, 24},
    {"LOG_WGT_BUFF_SIZE", &Config::log_wgt_bytes, 1, 24},
    {"LOG_ACC_BUFF_SIZE", &Config::log_acc_bytes, 1, 24},
    {"HAZARD_DISTANCE", &Config::hazard_distance, 3, 64},
}};

size_t choose(const std::string& key, std::string_view text, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, text);
  if (found != choices.end()) return found - choices.begin();
  const std::vector<std::string> names(choices.begin(), choices.end());
  fail("{} is '{}', but must be one of {}", key, text, join(names));
}

int number_of(const NumberKey& key, std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < key.least || number > key.most) {
    fail("{} is '{}', but must be a whole number from {} to {}", key.name, text, key.least, key.most);
  }
  return number;
}

/// Keys that files may spell out, though only one value works.
std::map<std::string, int> fixed_settings(const Config& config) {
  return {{"LOG_INP_WIDTH", 3},
          {"LOG_WGT_WIDTH", 3},
          {"LOG_ACC_WIDTH", 5},
          {"LOG_OUT_WIDTH", 3},
          {"LOG_BLOCK_IN", config.log_block},
          {"LOG_BLOCK_OUT", config.log_block},
          {"LOG_OUT_BUFF_SIZE", config.log_acc_bytes - 2}};
}

/// Returns false for a key that is none of the configuration's own.
bool apply(const std::string& key, const std::string& text, Config& config) {
  const auto number = std::ranges::find(kNumberKeys, key, &NumberKey::name);
  if (number != kNumberKeys.end()) {
    config.*number->member = number_of(*number, text);
  } else if (key == "TARGET") {
    config.board = static_cast<Board>(choose(key, text, kBoards));
  } else if (key == "HW_VER") {
    config.revision = static_cast<Revision>(choose(key, text, kRevisions));
  } else if (key == "CHAIN_LAYERS") {
    config.chains_layers = choose(key, text, kTruths) == 1;
  } else {
    return false;
  }
  return true;
}

std::string bitstream_name(const Config& config) {
  return fmt::format("{}x{}_i8w8a32_{}_{}_{}_{}", config.batch(), config.block(), config.log_uop_bytes,
                     config.log_inp_bytes, config.log_wgt_bytes, config.log_acc_bytes);
}

void validate(const Config& config) {
  constexpr int kMostIndexBits = 16;
  for (const Memory memory : {Memory::kUop, Memory::kInp, Memory::kWgt, Memory::kAcc}) {
    const int bits = config.index_bits(memory);
    if (bits >= 1 && bits <= kMostIndexBits) continue;
    fail("LOG_{}_BUFF_SIZE gives a buffer of 2^{} elements; make it from 2^1 to 2^{}", name_of(memory), bits,
         kMostIndexBits);
  }
  check_field_widths(config);
  if (config.is_chisel() && bitstream_name(config) != bitstream_name(Config())) {
    fail("the Chisel design is always {}, and not {}; use the default sizes", bitstream_name(Config()),
         bitstream_name(config));
  }
  if (config.is_chisel() || config.board == Board::kSim) return;
  if (config.index_bits(Memory::kAcc) > config.index_bits(Memory::kInp)) {
    fail("the HLS design misreads micro-ops when it has more accumulators than inputs; lower LOG_ACC_BUFF_SIZE");
  }
  if (std::min(config.element_bytes(Memory::kInp), config.element_bytes(Memory::kWgt)) < config.bus_bytes()) {
    fail("the HLS design needs elements as wide as its bus of {} bytes; raise LOG_BLOCK", config.bus_bytes());
  }
}

}  // namespace

std::string_view name_of(Memory memory) {
  constexpr std::array<std::string_view, 8> kNames = {"UOP", "WGT", "INP", "ACC", "OUT", "ACC_8BIT", "?6", "?7"};
  return kNames.at(static_cast<size_t>(memory));
}

int Config::log_element_bytes(Memory memory) const {
  if (memory == Memory::kUop) return 2;
  if (memory == Memory::kWgt) return 2 * log_block;
  return log_batch + log_block + (memory == Memory::kAcc ? 2 : 0);
}

int Config::index_bits(Memory memory) const {
  if (memory == Memory::kUop) return log_uop_bytes - log_element_bytes(memory);
  if (memory == Memory::kWgt) return log_wgt_bytes - log_element_bytes(memory);
  if (memory == Memory::kInp) return log_inp_bytes - log_element_bytes(memory);
  return log_acc_bytes - log_element_bytes(Memory::kAcc);
}

int64_t Config::depth(Memory memory) const {
  constexpr int64_t kChiselMicroOps = 2048;
  return memory == Memory::kUop && is_chisel() ? kChiselMicroOps : int64_t{1} << index_bits(memory);
}

int Config::alu_source_bits() const { return index_bits(revision == Revision::k001 ? Memory::kInp : Memory::kAcc); }

int Config::source_bits() const { return std::max(alu_source_bits(), index_bits(Memory::kInp)); }

Config config_of(const std::map<std::string, std::string>& settings) {
  Config config;
  std::map<std::string, std::string> others;
  for (const auto& [key, text] : settings) {
    if (!apply(key, text, config)) others[key] = text;
  }
  const std::map<std::string, int> fixed = fixed_settings(config);
  for (const auto& [key, text] : others) {
    if (!fixed.contains(key)) fail("'{}' is no key of a VTA configuration; correct or remove it", key);
    if (text != std::to_string(fixed.at(key))) fail("{} is '{}', but only {} is supported", key, text, fixed.at(key));
  }
  // The pipelines of the faster boards are deeper, by an amount that only synthesis decides.
  if (config.bus_bytes() > Config().bus_bytes() && !settings.contains("HAZARD_DISTANCE")) config.hazard_distance = 4;
  validate(config);
  return config;
}

Config parse_config(std::string_view text) {
  std::map<std::string, std::string> settings;
  for (const std::string_view setting : split(text, ",")) {
    if (setting.empty()) continue;
    const std::vector<std::string_view> sides = split(setting, "=");
    if (sides.size() != 2) fail("'{}' is no setting of VTA; write it as KEY=VALUE", setting);
    settings[std::string(sides[0])] = sides[1];
  }
  return config_of(settings);
}

std::string to_text(const Config& config) {
  std::string text = fmt::format("TARGET={},HW_VER={}", kBoards.at(static_cast<size_t>(config.board)),
                                 kRevisions.at(static_cast<size_t>(config.revision)));
  for (const NumberKey& key : kNumberKeys) {
    text += fmt::format(",{}={}", key.name, config.*key.member);
  }
  return text + fmt::format(",CHAIN_LAYERS={}", config.chains_layers);
}

std::string describe(const Config& config) {
  return fmt::format("{}, revision {}, {}", kBoards.at(static_cast<size_t>(config.board)),
                     kRevisions.at(static_cast<size_t>(config.revision)), bitstream_name(config));
}

}  // namespace edgewise::vta
