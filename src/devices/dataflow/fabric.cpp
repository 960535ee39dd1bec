#include "devices/dataflow/fabric.hpp"

#include "base/error.hpp"

namespace edgewise::dataflow {
namespace {

void expect_within(std::string_view name, double number, double least, double most) {
  if (!(number >= least && number <= most)) {
    fail("\"{}\" must be from {:g} to {:g}, but is {:g}", name, least, most, number);
  }
}

void expect_count(std::string_view name, int64_t count, double most) {
  expect_within(name, static_cast<double>(count), 1, most);
}

}  // namespace

void check(const Fabric& fabric) {
  expect_count("clusters", fabric.clusters, 256);
  expect_count("controllers_per_cluster", fabric.cluster.controllers, 256);
  // The placer recurses once for each piece of a context.
  constexpr int64_t kMostControllers = 8192;
  if (const int64_t controllers = fabric.clusters * fabric.cluster.controllers; controllers > kMostControllers) {
    fail(R"(a fabric has at most {} controllers, but this has {}; lower "clusters" or "controllers_per_cluster")",
         kMostControllers, controllers);
  }
  expect_count("units_per_cluster", fabric.cluster.units, 1e5);
  expect_count("bytes_per_cluster", fabric.cluster.bytes, 1e11);
  expect_count("links_per_cluster", fabric.links, 1e5);
  expect_count("units_per_piece", fabric.units_per_piece, 1e5);
  expect_count("macs_per_unit", fabric.macs_per_cycle, 1e6);
  expect_within("megahertz", fabric.megahertz, 1e-3, 1e5);
  expect_within("host_bytes_per_cycle", fabric.host_bytes_per_cycle, 1e-4, 1e9);
  expect_within("context_switch_cycles", fabric.switch_cycles, 0, 1e12);
}

}  // namespace edgewise::dataflow
