#pragma once

#include <deque>
#include <mutex>

#include "devices/dataflow/simulator.hpp"
#include "engine/program.hpp"
#include "runtime/device_options.hpp"

namespace edgewise::runtime {

/// The images of a program's DataflowRegion steps, those of its bodies too, and their simulators.
class DataflowExecutor {
 public:
  struct Region {
    const Step* step = nullptr;
    dataflow::Image image;

    // It waits for the first run, which reports never make.
    std::once_flag is_loaded;
    std::optional<dataflow::Simulator> simulator;
  };

  /// Fails on code that may reach memory that is not its own, and on a mapping that the fabric cannot hold.
  DataflowExecutor(const Program& program, const DeviceOptions& options);

  const std::deque<Region>& regions() const { return regions_; }
  Region& region_of(const Step& step);

  void run(Region& region, std::span<const std::byte* const> inputs, std::span<std::byte* const> outputs) const;

 private:
  std::deque<Region> regions_;
  DeviceOptions::DataflowInterpreter interpreter_;
};

}  // namespace edgewise::runtime
