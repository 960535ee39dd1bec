#include <algorithm>
#include <vector>

#include "cli/program.hpp"

int main(int count, char** words) {
  return edgewise::cli::run_program(std::vector<std::string>(words + std::min(count, 1), words + count));
}
