#pragma once

#include "engine/engine.hpp"
#include "onnx/model.hpp"

namespace edgewise {

/// In the metadata of a model that was baked, so that no reader of images applies the flags again.
inline constexpr std::string_view kBakedKey = "edgewise.takes_rgb_pixels";

bool is_baked(const ModelInfo& info);

/// Makes the model's image input take uint8 RGB or grey pixels, channels last, under the same name. The model then
/// scales them and orders their channels itself. The input's range of shapes follows. Fails unless exactly one input of
/// floats holds an image.
void bake_preprocessing(Model& model, const Preprocessing& preprocessing, std::map<std::string, ShapeRange>& ranges);

}  // namespace edgewise
