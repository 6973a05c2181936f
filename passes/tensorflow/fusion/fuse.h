#pragma once

// The fusions of TensorFlow's remapper, by target.

#include "passes/driver/context.h"

namespace grapnel::fusion {

constexpr Rule kBias{"fuse", "convolution", "conv-bias"};
constexpr Rule kBiasAdd{"fuse", "convolution", "conv-bias-add"};
constexpr Rule kSqueezeBias{"fuse", "convolution", "conv-squeeze-bias"};
constexpr Rule kConvNorm{"fuse", "convolution", "conv-norm"};
constexpr Rule kNormRelu{"fuse", "batch norm", "norm-relu"};
constexpr Rule kNormAddRelu{"fuse", "batch norm", "norm-add-relu"};
constexpr Rule kNormGradient{"fuse", "gradient", "norm-gradient"};
inline constexpr Rule kRules[] = {kBias,     kBiasAdd,     kSqueezeBias, kConvNorm,
                                  kNormRelu, kNormAddRelu, kNormGradient};

void run(Context& context);

}  // namespace grapnel::fusion
