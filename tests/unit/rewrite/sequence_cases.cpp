// Cases for the rules on sequences and optionals.

#include "rewrite/harness.hpp"

namespace edgewise::testing {

std::vector<RuleCase> sequence_cases() {
  const std::string pair = "a: float32[N, 4], b: float32[N, 4]";
  return {
      {"read-built-sequence", "after edits", pair,
       R"(e = SequenceEmpty()
          s = SequenceInsert(e, a)
          t = SequenceInsert(s, b, int64[] {-1})
          u = SequenceInsert(t, a)
          v = SequenceErase(u, int64[] {1})
          i = SequenceAt(v, int64[] {-2})
          y = Relu(i)
          return y)",
       "Relu"},
      {"read-built-sequence", "position depends on the batch", pair,
       R"(s = SequenceConstruct(a, b)
          n = Size(a)
          p = Mod(n, int64[] {3})
          q = Min(p, int64[] {1})
          y = SequenceAt(s, q)
          return y)",
       kNearMiss},

      {"count-sequence", "with a shorter last part", "x: float32[N, 5]",
       R"(s = SplitToSequence(x, int64[] {2}) {axis = 1}
          y = SequenceLength(s)
          return y)",
       ""},
      {"count-sequence", "along the batch", "x: float32[N, 5]",
       R"(s = SplitToSequence(x)
          y = SequenceLength(s)
          return y)",
       kNearMiss},

      {"join-built-sequence", "cat", pair,
       R"(s = SequenceConstruct(a, b)
          y = ConcatFromSequence(s) {axis = -1}
          return y)",
       "Concat"},
      {"join-built-sequence", "stack", pair,
       R"(s = SequenceConstruct(a, b)
          y = ConcatFromSequence(s) {axis = 1, new_axis = 1}
          return y)",
       "Concat Reshape"},
      {"join-built-sequence", "stack of appended items", pair,
       R"(e = SequenceEmpty()
          s = SequenceInsert(e, a)
          t = SequenceInsert(s, b)
          y = ConcatFromSequence(t) {axis = -1, new_axis = 1}
          return y)",
       "Unsqueeze Unsqueeze Concat"},
      {"join-built-sequence", "stack that would grow", pair,
       R"(s = SequenceConstruct(a, b)
          y = ConcatFromSequence(s) {axis = 2, new_axis = 1}
          return y)",
       kNearMiss},

      {"gather-from-split", "unbind", "x: float32[N, 3, 4]",
       R"(s = SplitToSequence(x) {axis = 1, keepdims = 0}
          y = SequenceAt(s, int64[] {-1})
          return y)",
       "Gather"},
      {"gather-from-split", "sizes override keepdims", "x: float32[N, 3, 4]",
       R"(s = SplitToSequence(x, int64[] {1}) {axis = 1, keepdims = 0}
          y = SequenceAt(s, int64[] {1})
          return y)",
       kNearMiss},

      {"read-split-sequence", "chunk", "x: float32[N, 5]",
       R"(s = SplitToSequence(x, int64[] {3}) {axis = 1}
          y = SequenceAt(s, int64[] {0})
          z = SequenceAt(s, int64[] {-1})
          return y, z)",
       "Split"},
      {"read-split-sequence", "listed sizes", "x: float32[N, 5]",
       R"(s = SplitToSequence(x, int32[2] {1, 4}) {axis = -1}
          y = SequenceAt(s, int64[] {1})
          z = SequenceAt(s, int64[] {0})
          return y, z)",
       "Split"},
      {"read-split-sequence", "first part of the batch", "x: float32[N, 5]",
       R"(s = SplitToSequence(x, int64[] {2})
          y = SequenceAt(s, int64[] {0})
          return y)",
       "Slice"},
      {"read-split-sequence", "last part of the batch", "x: float32[N, 5]",
       R"(s = SplitToSequence(x, int64[] {2})
          y = SequenceAt(s, int64[] {-1})
          return y)",
       kNearMiss},

      {"read-known-optional", "filled", "x: float32[N, 4]",
       R"(o = Optional(x)
          h = OptionalHasElement(o)
          g = OptionalGetElement(o)
          y = Relu(g)
          return y, h)",
       "Relu"},
      {"read-known-optional", "chosen at run time", "x: float32[N, 4]",
       R"(n = Size(x)
          c = Equal(n, int64[] {8})
          o = If(c, x) graph(p) { q = Optional(p)  return q } graph(p) { q = Optional() {type = "float32[*]"}  return q }
          y = OptionalHasElement(o)
          return y)",
       kNearMiss},
  };
}

}  // namespace edgewise::testing
