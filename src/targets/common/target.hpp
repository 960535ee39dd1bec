#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program.hpp"
#include "quant/scheme.hpp"
#include "rewrite/rule.hpp"

namespace edgewise {

class TappedRunner;

/// One limit of a target.
struct Constraint {
  std::string_view id;
  std::string_view sentence;  // what must hold, as the user reads it
  bool (*holds)(const Node& node);
};

/// All that the pipelines know of a device. They never ask which one it is.
class Target {
 public:
  virtual ~Target() = default;

  virtual std::string_view name() const = 0;
  virtual std::string description() const = 0;
  virtual Scheme scheme() const = 0;

  /// What a weighted node must meet to run in int8 on this target.
  virtual std::span<const Constraint> constraints() const = 0;

  /// Respell standard operators as others that meet the constraints. They run before quantization.
  virtual Rules legalizing_rules() const = 0;

  /// Lowers a simplified, legalised graph, in float or in Q/DQ form.
  virtual Program compile(Graph region) const = 0;

  /// The same, with sentences for the user on what its accelerator leaves to the processor, and why.
  virtual Program compile_with_notes(Graph region, std::vector<std::string>& /*notes*/) const {
    return compile(std::move(region));
  }

  /// Its device takes known shapes, and with a scheme of shifts only the codes of that. What that cannot run goes to
  /// the processor.
  virtual bool has_accelerator() const { return false; }

  /// Its device has no floats, so the values between those that int8 covers need ranges too. See quant/reaches.hpp.
  virtual bool needs_reaches() const { return false; }

  /// For such a device: fails if a graph in Q/DQ form cannot fit, whatever its ranges are.
  virtual void check_capacity(Graph /*region*/) const {}

  /// What a weighted node must also meet to run on the accelerator.
  virtual std::span<const Constraint> accelerator_constraints() const { return {}; }

  /// For a device whose arithmetic no Scheme describes. It takes the place of calibration by plan, on static shapes.
  using OwnQuantizer = void (*)(Graph& graph, TappedRunner& runner);
  virtual OwnQuantizer own_quantizer() const { return nullptr; }

  /// What the user must know of its engines, such as that they only emulate the device.
  virtual std::string caveat() const { return {}; }

  /// The first constraint that `node` breaks, or null.
  const Constraint* broken_constraint(const Node& node) const;
};

}  // namespace edgewise
