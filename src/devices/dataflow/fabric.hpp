#pragma once

#include <cstdint>

namespace edgewise::dataflow {

/// What a cluster has, or what is asked of it.
struct Resources {
  int64_t controllers = 0;  // one for each piece of a layer
  int64_t units = 0;        // of compute
  int64_t bytes = 0;

  Resources operator+(const Resources& other) const {
    return {controllers + other.controllers, units + other.units, bytes + other.bytes};
  }
  Resources operator*(int64_t times) const { return {controllers * times, units * times, bytes * times}; }
  Resources operator-(const Resources& other) const { return *this + other * -1; }
  bool fits(const Resources& supply) const {
    return controllers <= supply.controllers && units <= supply.units && bytes <= supply.bytes;
  }

  bool operator==(const Resources&) const = default;
};

/// A chip on which every layer has resources of its own, and rows stream from layer to layer. It has no DRAM: what does
/// not fit at once is cut into contexts, which the host loads in turn.
struct Fabric {
  int64_t clusters = 1;
  Resources cluster = {};
  int64_t links = 0;  // how many layers' results may enter a cluster from others
  int64_t units_per_piece = 1;
  int64_t macs_per_cycle = 1;  // of a unit, in 8 bits
  double megahertz = 1;
  double host_bytes_per_cycle = 1;
  double switch_cycles = 0;  // from one context to the next, beside loading its weights

  // Beside activations and weights of 8 bits.
  bool has_4_bit_weights = true;
  bool has_16_bits = true;

  Resources whole() const { return cluster * clusters; }
};

/// Fails on a number that is not positive, or is far beyond any chip's.
void check(const Fabric& fabric);

}  // namespace edgewise::dataflow
