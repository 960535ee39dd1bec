#pragma once

#include <optional>
#include <string_view>

namespace edgewise {

/// For bytes that are not the model or the engine that they should be: what they seem to be, with the way out. It
/// completes "it is ...".
std::optional<std::string_view> identify_other_file(std::string_view bytes);

/// The same for what a download may leave in the place of any file.
std::optional<std::string_view> identify_failed_download(std::string_view bytes);

}  // namespace edgewise
