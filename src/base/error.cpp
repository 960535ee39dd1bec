#include "base/error.hpp"

#include <new>

namespace edgewise {

Error Error::within(std::string_view place) const { return {kind_, fmt::format("{}: {}", place, message_)}; }

Error current_error() {
  const auto bug = [](std::string_view what) {
    return Error(ErrorKind::kInternal, fmt::format("{} (this is a bug in Edgewise; please report it)", what));
  };
  try {
    throw;
  } catch (const Error& error) {
    return error.kind() == ErrorKind::kInternal ? bug(error.what()) : error;
  } catch (const std::bad_alloc&) {
    return {ErrorKind::kBadInput, "out of memory; try smaller shapes or fewer samples"};
  } catch (const std::exception& error) {
    return bug(error.what());
  } catch (...) {
    return bug("an exception of an unknown type");
  }
}

void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args arguments) {
  throw Error(kind, fmt::vformat(format, arguments));
}

}  // namespace edgewise
