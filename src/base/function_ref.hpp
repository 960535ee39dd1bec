#pragma once

#include <type_traits>
#include <utility>

namespace edgewise {

template <class Signature>
class FunctionRef;

/// A borrowed callable, for parameters. Unlike std::function, it never allocates.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class Callable, class = std::enable_if_t<std::is_invocable_r_v<Result, const Callable&, Args...>>>
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const Callable*>(erased))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

}  // namespace edgewise
