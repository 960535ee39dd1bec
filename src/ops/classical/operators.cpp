#include "ops/classical/features.hpp"
#include "ops/classical/label_encoder.hpp"
#include "ops/classical/linear_models.hpp"
#include "ops/classical/listed_trees.hpp"
#include "ops/classical/tf_idf.hpp"
#include "ops/classical/tree_ensemble.hpp"
#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> classical_operators() {
  return {
      ops::ArrayFeatureExtractor{}, ops::Binarizer{},       ops::Imputer{},      ops::LabelEncoder{},
      ops::LinearClassifier{},      ops::LinearRegressor{}, ops::Normalizer{},   ops::Scaler{},
      ops::TfIdfVectorizer{},       ops::TreeClassifier{},  ops::TreeEnsemble{}, ops::TreeRegressor{},
  };
}

}  // namespace edgewise
