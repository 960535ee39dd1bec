#pragma once

#include <string>

#include "engine/engine.hpp"

// An engine's metadata, as protobuf fields. A reader skips tags that it does not know, and a tag is never used again.

namespace edgewise::metadata {

enum EngineTag : uint32_t {
  kTarget = 1,
  kProgram,
  kShapeRange,
  kPreprocessing,
  kTotalMacs,
  kInt8Macs,
  kDeviceMacs,
};
enum ProgramTag : uint32_t { kBuffer = 1, kStep, kProgramInputs, kProgramOutput };
enum BufferTag : uint32_t { kBufferName = 1, kInputType, kConstant, kMeaning };
enum MeaningTag : uint32_t { kValue = 1, kPermutation, kFactors, kScale, kZeroPoint };
enum TypeTag : uint32_t { kTypeDType = 1, kHasRank, kDim, kIsSequence, kIsOptional };
enum TensorTag : uint32_t { kTensorDType = 1, kExtents, kOffset };
enum StepTag : uint32_t { kOperator = 1, kField, kStepInputs, kStepOutputs, kBody, kSource };
enum FieldTag : uint32_t { kFieldName = 1, kInteger, kFloat, kString, kIntegers, kFloats, kTensor, kStrings };
enum OutputTag : uint32_t { kOutputName = 1, kOutputBuffer };
enum RangeTag : uint32_t { kRangeInput = 1, kMin, kOpt, kMax };
enum PreprocessingTag : uint32_t { kPixelScale = 1, kMean, kDeviation, kBgr, kResize, kCropFraction, kIsBaked };

struct Sections {
  std::string metadata;
  std::vector<SharedBytes>
      weights;  // in pieces that share the tensors' bytes; every tensor starts at a multiple of kAlignment
};

Sections write(const Engine& engine);

/// The program is yet to be validated.
Engine read(std::string_view metadata, const SharedBytes& weights);

}  // namespace edgewise::metadata
