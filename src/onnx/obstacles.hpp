#pragma once

#include <map>
#include <string>
#include <vector>

namespace edgewise {

/// Everything that stops an import, gathered so that the user hears of it all at once.
class Obstacles {
 public:
  void add_unsupported(const std::string& op_name, const std::string& node);
  void add_failure(const std::string& op_name, const std::string& node, const std::string& reason);

  /// One that belongs to no node.
  void add(std::string problem);

  /// Fails with all of them, grouped by operator, if there are any.
  void report() const;

 private:
  std::map<std::string, std::vector<std::string>> unsupported_;
  std::map<std::string, std::vector<std::string>> failures_;
  std::vector<std::string> others_;
};

}  // namespace edgewise
