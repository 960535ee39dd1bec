#pragma once

#include <string_view>

namespace edgewise {

/// For contents that could not be read as data. Fails with what they are instead, where that can be told.
void refuse_other_data(std::string_view contents);

}  // namespace edgewise
