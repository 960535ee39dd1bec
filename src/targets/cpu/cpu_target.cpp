#include "targets/cpu/cpu_target.hpp"

#include "targets/common/host.hpp"
#include "targets/common/schedule.hpp"

namespace edgewise {

std::span<const Constraint> CpuTarget::constraints() const { return host_constraints(); }

Rules CpuTarget::legalizing_rules() const { return host_legalizing_rules(); }

void CpuTarget::lower(Graph& graph) {
  move_data_as_codes(graph);
  lower_for_host(graph);
}

Program CpuTarget::compile(Graph region) const {
  lower(region);
  Program program = schedule(region);
  validate(program);
  return program;
}

}  // namespace edgewise
