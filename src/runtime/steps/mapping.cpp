#include "runtime/steps/mapping.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "ops/elementwise/binary.hpp"
#include "ops/elementwise/cast.hpp"
#include "ops/elementwise/unary.hpp"
#include "ops/elementwise/where.hpp"
#include "runtime/steps/loop_nest.hpp"

namespace edgewise::runtime {
namespace {

using BinaryKind = ops::Binary::Kind;
using UnaryKind = ops::Unary::Kind;

/// A stored bool. Any byte but 0 is true.
enum class Flag : uint8_t {};

constexpr bool is_set(Flag flag) { return flag != Flag{}; }
constexpr Flag flag_of(bool truth) { return static_cast<Flag>(truth); }

using Rows = std::array<const std::byte*, 3>;

/// Maps `count` neighbouring elements of each input. Null where there is none for an operator and its types.
using RowFunction = void (*)(const Rows& inputs, int64_t count, std::byte* output);

template <class Function, class Out, class... In>
void map_elements(int64_t count, Out* __restrict output, const In* __restrict... inputs) {
  // Without -O3, only a loop of known length is vectorised.
  constexpr int64_t kBlock = 16;
  int64_t at = 0;
  for (; at + kBlock <= count; at += kBlock) {
    for (int64_t i = 0; i < kBlock; ++i) {
      output[at + i] = Function{}(inputs[at + i]...);
    }
  }
  for (; at < count; ++at) {
    output[at] = Function{}(inputs[at]...);
  }
}

template <class Function, class Indices, class... In>
struct Mapper;

template <class Function, size_t... kIndex, class... In>
struct Mapper<Function, std::index_sequence<kIndex...>, In...> {
  static void run(const Rows& inputs, int64_t count, std::byte* output) {
    using Out = std::invoke_result_t<Function, In...>;
    map_elements<Function>(count, reinterpret_cast<Out*>(output), reinterpret_cast<const In*>(inputs[kIndex])...);
  }
};

/// For a lambda without captures, on inputs of the types `In`.
template <class... In, class Function>
RowFunction mapping(Function /*function*/) {
  return Mapper<Function, std::index_sequence_for<In...>, In...>::run;
}

/// Calls `choose(T{})` for the few types that masks, indices and activations come in.
template <class Choose>
RowFunction for_common_type(DType dtype, const Choose& choose) {
  switch (dtype) {
    case DType::kBool:
      return choose(Flag{});
    case DType::kUint8:
      return choose(uint8_t{});
    case DType::kInt32:
      return choose(int32_t{});
    case DType::kInt64:
      return choose(int64_t{});
    case DType::kFloat32:
      return choose(float{});
    default:
      return nullptr;
  }
}

template <class To, class From>
To converted(From x) {
  if constexpr (std::is_same_v<From, Flag>) {
    return converted<To>(static_cast<int32_t>(is_set(x)));
  } else if constexpr (std::is_same_v<To, Flag>) {
    return flag_of(x != 0);
  } else if constexpr (std::is_same_v<From, float> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (x >= static_cast<float>(Limits::max())) return Limits::max();
    if (x <= static_cast<float>(Limits::min())) return Limits::min();
    return std::isnan(x) ? 0 : static_cast<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

template <class From>
RowFunction cast_to(DType to) {
  return for_common_type(to, []<class To>(To) { return mapping<From>([](From x) { return converted<To>(x); }); });
}

template <class Bits>
RowFunction selection() {
  return mapping<Flag, Bits, Bits>([](Flag condition, Bits a, Bits b) { return is_set(condition) ? a : b; });
}

RowFunction selection_of(size_t size) {
  if (size <= 2) return size == 1 ? selection<uint8_t>() : selection<uint16_t>();
  return size == 4 ? selection<uint32_t>() : selection<uint64_t>();
}

RowFunction logic(BinaryKind kind) {
  switch (kind) {
    case BinaryKind::kAnd:
      return mapping<Flag, Flag>([](Flag a, Flag b) { return flag_of(is_set(a) && is_set(b)); });
    case BinaryKind::kOr:
      return mapping<Flag, Flag>([](Flag a, Flag b) { return flag_of(is_set(a) || is_set(b)); });
    case BinaryKind::kXor:
      return mapping<Flag, Flag>([](Flag a, Flag b) { return flag_of(is_set(a) != is_set(b)); });
    case BinaryKind::kEqual:
      return mapping<Flag, Flag>([](Flag a, Flag b) { return flag_of(is_set(a) == is_set(b)); });
    default:
      return nullptr;
  }
}

template <class T>
RowFunction comparison(BinaryKind kind) {
  switch (kind) {
    case BinaryKind::kEqual:
      return mapping<T, T>([](T a, T b) { return flag_of(a == b); });
    case BinaryKind::kGreater:
      return mapping<T, T>([](T a, T b) { return flag_of(a > b); });
    case BinaryKind::kGreaterOrEqual:
      return mapping<T, T>([](T a, T b) { return flag_of(a >= b); });
    case BinaryKind::kLess:
      return mapping<T, T>([](T a, T b) { return flag_of(a < b); });
    case BinaryKind::kLessOrEqual:
      return mapping<T, T>([](T a, T b) { return flag_of(a <= b); });
    default:
      return nullptr;
  }
}

/// The processor traps on the lowest number divided by -1, so that divisor goes apart. None is 0.
template <class T>
RowFunction integer_arithmetic(const ops::Binary& op) {
  using Bits = std::make_unsigned_t<T>;  // which wraps
  switch (op.kind) {
    case BinaryKind::kAdd:
      return mapping<Bits, Bits>([](Bits a, Bits b) { return a + b; });
    case BinaryKind::kSub:
      return mapping<Bits, Bits>([](Bits a, Bits b) { return a - b; });
    case BinaryKind::kMul:
      return mapping<Bits, Bits>([](Bits a, Bits b) { return a * b; });
    case BinaryKind::kMin:
      return mapping<T, T>([](T a, T b) { return a < b ? a : b; });
    case BinaryKind::kMax:
      return mapping<T, T>([](T a, T b) { return a < b ? b : a; });
    case BinaryKind::kDiv:
      return mapping<T, T>([](T a, T b) { return b == -1 ? static_cast<T>(0 - static_cast<Bits>(a)) : a / b; });
    case BinaryKind::kMod:
      if (op.fmod) return mapping<T, T>([](T a, T b) { return b == -1 ? 0 : a % b; });
      return mapping<T, T>([](T a, T b) {
        const T rest = b == -1 ? 0 : a % b;
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
      });
    default:
      return comparison<T>(op.kind);
  }
}

/// For the exponents that need no logarithm. Each rounds to float once.
RowFunction power(double exponent) {
  if (exponent == 2) return mapping<float>([](float x) { return x * x; });
  if (exponent == 3) return mapping<float>([](double x) { return static_cast<float>(x * x * x); });
  if (exponent == -1) return mapping<float>([](float x) { return 1 / x; });
  // Unlike a root, a power is positive at -0 and at minus infinity.
  static constexpr auto kRoot = [](double x) { return std::sqrt(x == 0 || std::isinf(x) ? std::fabs(x) : x); };
  if (exponent == 0.5) return mapping<float>([](float x) { return static_cast<float>(kRoot(x)); });
  if (exponent == -0.5) return mapping<float>([](float x) { return static_cast<float>(1 / kRoot(x)); });
  return nullptr;
}

RowFunction binary_function(const LaunchRequest& request, const ops::Binary& op) {
  if (request.inputs.size() != 2) return nullptr;
  if (op.kind == BinaryKind::kPow) {
    const Tensor* exponent = request.constant(1);
    const bool fits = request.dtype(0) == DType::kFloat32 && exponent != nullptr && exponent->count() == 1;
    return fits ? power(exponent->to_doubles().front()) : nullptr;
  }
  switch (request.dtype(0)) {
    case DType::kBool:
      return logic(op.kind);
    case DType::kInt32:
      return integer_arithmetic<int32_t>(op);
    case DType::kInt64:
      return integer_arithmetic<int64_t>(op);
    case DType::kFloat32:
      if (op.kind != BinaryKind::kPRelu) return comparison<float>(op.kind);
      return mapping<float, float>([](float x, float slope) { return x < 0 ? x * slope : x; });
    default:
      return nullptr;
  }
}

RowFunction unary_function(UnaryKind kind, DType dtype) {
  if (kind == UnaryKind::kNot) return mapping<Flag>([](Flag x) { return flag_of(!is_set(x)); });
  if (dtype != DType::kFloat32) return nullptr;
  switch (kind) {
    case UnaryKind::kCeil:
      return mapping<float>([](float x) { return std::ceil(x); });
    case UnaryKind::kFloor:
      return mapping<float>([](float x) { return std::floor(x); });
    case UnaryKind::kIsNaN:
      return mapping<float>([](float x) { return flag_of(std::isnan(x)); });
    case UnaryKind::kNeg:
      return mapping<float>([](float x) { return -x; });
    case UnaryKind::kReciprocal:
      return power(-1);
    case UnaryKind::kRound:
      return mapping<float>([](float x) { return std::rint(x); });
    default:
      return nullptr;
  }
}

RowFunction row_function(const LaunchRequest& request) {
  if (request.as<ops::Where>() != nullptr) return selection_of(size_of(request.dtype(1)));
  if (const auto* binary = request.as<ops::Binary>()) return binary_function(request, *binary);
  if (const auto* unary = request.as<ops::Unary>()) return unary_function(unary->kind, request.dtype(0));
  if (const auto* cast = request.as<ops::Cast>()) {
    return for_common_type(request.dtype(0), [&]<class From>(From) { return cast_to<From>(cast->to); });
  }
  return nullptr;
}

/// Writes one element `count` times.
void repeat(const std::byte* element, int64_t size, int64_t count, std::byte* output) {
  std::memcpy(output, element, size);
  for (int64_t done = 1; done < count; done *= 2) {
    std::memcpy(output + done * size, output, std::min(done, count - done) * size);
  }
}

/// Runs a row function over inputs that broadcast. One that stands still along the row is spelled out in scratch
/// memory, so that a single loop serves every case.
class MappingPlan {
 public:
  MappingPlan(const LaunchRequest& request, RowFunction function)
      : function_(function),
        output_size_(static_cast<int64_t>(size_of(request.outputs[0]->type.dtype))),
        nest_(request.output_extents(), strides_along(request, 0), strides_along(request, 1),
              strides_along(request, 2)),
        row_(nest_.take_innermost()),
        pieces_(ceil_divide(row_.count, kPiece)) {
    for (size_t input = 0; input < request.inputs.size(); ++input) {
      input_sizes_.push_back(static_cast<int64_t>(size_of(request.dtype(input))));
    }
  }

  static int64_t scratch_bytes() { return std::tuple_size_v<Rows> * kPieceBytes; }

  void run(const StepData& data) const {
    data.for_ranges(nest_.rounds() * pieces_, row_.count / pieces_,
                    [&](int64_t begin, int64_t end, int thread) { run_tasks(data, begin, end, data.scratch(thread)); });
  }

 private:
  static constexpr int64_t kPiece = 1024;
  static constexpr int64_t kPieceBytes = kPiece * sizeof(int64_t);

  static Extents strides_along(const LaunchRequest& request, size_t input) {
    return broadcast_strides(request.has(input) ? request.extents(input) : Extents(), request.output_extents().size());
  }

  void run_tasks(const StepData& data, int64_t begin, int64_t end, std::byte* scratch) const {
    Rows repeated = {};  // the elements that the scratch memory holds
    for (int64_t task = begin; task < end; ++task) {
      const int64_t first = task % pieces_ * kPiece;
      const LoopNest::Offsets offsets = nest_.offsets(task / pieces_);
      Rows rows = {};
      for (size_t i = 0; i < input_sizes_.size(); ++i) {
        rows[i] = data.input(i) + (offsets[i] + first * row_.strides[i]) * input_sizes_[i];
        if (row_.strides[i] != 0) continue;
        std::byte* spelled_out = scratch + i * kPieceBytes;
        if (repeated[i] != rows[i]) repeat(rows[i], input_sizes_[i], std::min(kPiece, row_.count), spelled_out);
        repeated[i] = rows[i];
        rows[i] = spelled_out;
      }
      function_(rows, std::min(kPiece, row_.count - first),
                data.outputs[0] + (task / pieces_ * row_.count + first) * output_size_);
    }
  }

  RowFunction function_;
  std::vector<int64_t> input_sizes_;
  int64_t output_size_;
  LoopNest nest_;
  LoopNest::Loop row_;
  int64_t pieces_;  // of a row
};

/// Ahead of the threads, which must not throw.
void check_divisors(const std::byte* divisors, int64_t count, DType dtype) {
  const auto has_zero = [count](const auto* first) { return std::find(first, first + count, 0) != first + count; };
  const bool divides_by_zero = dtype == DType::kInt32 ? has_zero(reinterpret_cast<const int32_t*>(divisors))
                                                      : has_zero(reinterpret_cast<const int64_t*>(divisors));
  if (divides_by_zero) fail("an integer is divided by zero");
}

}  // namespace

std::optional<Launch> plan_mapping(const LaunchRequest& request) {
  const RowFunction function = row_function(request);
  if (function == nullptr) return std::nullopt;
  const auto* binary = request.as<ops::Binary>();
  const bool divides = binary != nullptr && (binary->kind == BinaryKind::kDiv || binary->kind == BinaryKind::kMod);
  const int64_t divisors = divides ? count_elements(request.extents(1)) : 0;
  const auto run = [plan = MappingPlan(request, function), divisors, dtype = request.dtype(0)](const StepData& data) {
    if (divisors > 0) check_divisors(data.input(1), divisors, dtype);
    plan.run(data);
  };
  return Launch{"map", run, MappingPlan::scratch_bytes()};
}

}  // namespace edgewise::runtime
