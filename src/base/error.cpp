#include "base/error.hpp"

namespace edgewise {

Error Error::within(std::string_view place) const { return {kind_, fmt::format("{}: {}", place, message_)}; }

void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args arguments) {
  throw Error(kind, fmt::vformat(format, arguments));
}

}  // namespace edgewise
