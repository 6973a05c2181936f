#include "core/tensorflow/ops/table.h"

#include <unordered_map>

#include "core/graph/words.h"
#include "core/tensorflow/ops/shape_rules.h"

namespace grapnel {
namespace {

// A row's layout facts: the roles of the inputs and of the outputs (see PortRole), and the ranks
// at which Grappler converts the op.
constexpr LayoutFacts sensitive(std::string_view inputs, std::string_view outputs,
                                std::string_view ranks, LayoutForm form = LayoutForm::Plain) {
  return {LayoutRole::Sensitive, inputs, outputs, ranks, form};
}

constexpr LayoutFacts agnostic(std::string_view inputs, std::string_view outputs,
                               std::string_view ranks, LayoutForm form = LayoutForm::Plain) {
  return {LayoutRole::Agnostic, inputs, outputs, ranks, form};
}

constexpr LayoutFacts channelsLastOnly(std::string_view inputs, std::string_view outputs) {
  return {LayoutRole::Fixed, inputs, outputs, "", LayoutForm::Plain, Layout::ChannelsLast};
}

using enum Category;
using namespace shapes;
using Form = LayoutForm;

// clang-format off
constexpr OpRow kRows[] = {
  {"Placeholder PlaceholderV2", Input, declaredShape},
  {"PlaceholderWithDefault", Input, placeholderWithDefault},
  {"_Arg IteratorGetNext IteratorGetNextSync", Input, nullptr},
  {"InfeedDequeue InfeedDequeueTuple MapUnstage MultiDeviceIteratorGetNextFromShard OrderedMapUnstage "
   "QueueDequeue QueueDequeueMany QueueDequeueUpTo Unstage", Input, nullptr},
  {"_Retval", Input, nullptr},
  {"Const", Weight, constant},
  {"Variable VariableV2 TemporaryVariable", Weight, declaredShape},
  {"VarHandleOp", Weight, variableHandle},
  {"ReadVariableOp", Weight, readVariable},

  {"Conv2D DepthwiseConv2dNative", Convolution, convolution, sensitive("d", "d", "4")},
  {"Conv3D", Convolution, convolution, sensitive("d", "d", "5")},
  {"_FusedConv2D _FusedConv3D _FusedDepthwiseConv2dNative",
   Convolution, convolution, sensitive("d", "d", "")},
  {"Conv2DBackpropInput DepthwiseConv2dNativeBackpropInput",
   Convolution, convolutionInputGradient, sensitive("v-d", "d", "4")},
  {"Conv3DBackpropInputV2", Convolution, convolutionInputGradient, sensitive("v-d", "d", "5")},
  {"Conv2DBackpropFilter DepthwiseConv2dNativeBackpropFilter",
   Convolution, spelledBy<1>, sensitive("d-d", "", "4")},
  {"Conv3DBackpropFilterV2", Convolution, spelledBy<1>, sensitive("d-d", "", "5")},
  {"QuantizedConv2D", Convolution, quantized<convolution>, channelsLastOnly("d", "d")},
  {"MatMul _FusedMatMul SparseMatMul", MatrixProduct, matMul},
  {"BatchMatMul BatchMatMulV2 BatchMatMulV3", MatrixProduct, batchMatMul},
  {"QuantizedMatMul", MatrixProduct, quantized<matMul>},
  {"Einsum", MatrixProduct, einsum},

  {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
   Normalization, batchNorm, sensitive("d", "d", "45")},
  {"_FusedBatchNormEx", Normalization, batchNorm, sensitive("d----d", "d", "4")},
  {"FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3",
   Normalization, batchNormGradient, sensitive("dd", "d", "45")},
  {"_FusedBatchNormGradEx", Normalization, batchNormGradient, sensitive("dd-----d", "d----d", "")},
  {"BatchNormWithGlobalNormalization LRN", Normalization, like<0>, channelsLastOnly("d", "d")},
  {"LRNGrad", Normalization, sameAsAll, channelsLastOnly("ddd", "d")},
  {"QuantizedBatchNormWithGlobalNormalization",
   Normalization, quantized<like<0>>, channelsLastOnly("d", "d")},

  {"AvgPool MaxPool", Pooling, pool, sensitive("d", "d", "4")},
  {"MaxPoolV2", Pooling, pool, sensitive("dvv", "d", "4")},
  {"AvgPool3D MaxPool3D", Pooling, pool, sensitive("d", "d", "")},
  {"MaxPoolWithArgmax", Pooling, pool, channelsLastOnly("d", "dd")},
  {"QuantizedMaxPool QuantizedAvgPool", Pooling, quantized<pool>, channelsLastOnly("d", "d")},
  {"AvgPoolGrad", Pooling, spelledBy<0>, sensitive("vd", "d", "4")},
  {"AvgPool3DGrad", Pooling, spelledBy<0>, sensitive("vd", "d", "")},
  {"MaxPoolGrad", Pooling, like<0>, sensitive("ddd", "d", "4")},
  {"MaxPoolGradV2", Pooling, like<0>, sensitive("dddvv", "d", "4")},
  {"MaxPool3DGrad", Pooling, like<0>, sensitive("ddd", "d", "")},
  {"MaxPoolGradGrad", Pooling, like<1>, sensitive("ddd", "d", "4")},
  {"MaxPoolGradGradV2", Pooling, like<1>, sensitive("dddvv", "d", "4")},

  {"Elu LeakyRelu Relu Relu6 Selu Sigmoid Softplus Tanh",
   Activation, like<0>, agnostic("d", "d", "45")},
  {"Softsign _MklSwish _MklFusedMish", Activation, like<0>, agnostic("d", "d", "")},
  {"EluGrad LeakyReluGrad Relu6Grad ReluGrad SeluGrad SigmoidGrad SoftplusGrad SoftsignGrad "
   "TanhGrad", Activation, sameAsAll, agnostic("dd", "d", "45")},
  {"Softmax LogSoftmax", Activation, like<0>},
  {"QuantizedRelu QuantizedRelu6", Activation, quantized<like<0>>, agnostic("d", "d", "")},

  {"BiasAdd", Arithmetic, like<0>, sensitive("d", "d", "45", Form::Bias)},
  {"BiasAddV1", Arithmetic, like<0>, channelsLastOnly("d", "d")},
  {"BiasAddGrad", Reduction, biasGradient, sensitive("d", "", "45", Form::Bias)},
  {"Abs Acos Acosh Angle Asin Asinh Atan Atanh Ceil ComplexAbs Conj Cos Cosh Digamma Erf Erfc Exp "
   "Expm1 FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars Floor Imag Inv IsFinite IsInf IsNan "
   "Lgamma Log Log1p LogicalNot Neg OnesLike Real Reciprocal Rint Round Rsqrt Sign Sin Sinh Sqrt "
   "Square Tan ZerosLike", Arithmetic, like<0>, agnostic("d", "d", "45")},
  {"QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4",
   Arithmetic, like<0>, agnostic("d", "d", "45", Form::Quantize)},
  {"Erfinv Invert Ndtri", Arithmetic, like<0>, agnostic("d", "d", "")},
  {"Cast", Arithmetic, cast, agnostic("d", "d", "45")},
  {"Bitcast", Arithmetic, bitcast, agnostic("d", "d", "45")},
  {"InvGrad ReciprocalGrad RsqrtGrad SqrtGrad", Arithmetic, sameAsAll, agnostic("dd", "d", "45")},
  {"Add AddV2 ApproximateEqual Atan2 Complex Div Equal FloorDiv Greater GreaterEqual Igamma "
   "Igammac Less LessEqual LogicalAnd LogicalOr Maximum Minimum Mod Mul NotEqual Polygamma Pow "
   "RealDiv SquaredDifference Sub TruncateDiv TruncateMod Zeta",
   Arithmetic, broadcasting, agnostic("dd", "d", "45", Form::Broadcast)},
  {"BitwiseAnd BitwiseOr BitwiseXor DivNoNan FloorMod LeftShift MulNoNan RightShift Xdivy Xlog1py "
   "Xlogy", Arithmetic, broadcasting, agnostic("dd", "d", "", Form::Broadcast)},
  {"Betainc", Arithmetic, broadcasting, agnostic("ddd", "d", "45", Form::Broadcast)},
  {"SelectV2", Arithmetic, broadcasting, agnostic("ddd", "d", "4", Form::Broadcast)},
  {"Select", Arithmetic, shapes::select, agnostic("ddd", "d", "4", Form::Select)},
  {"ClipByValue", Arithmetic, like<0>, agnostic("ddd", "d", "", Form::Broadcast)},
  {"AddN", Arithmetic, sameAsAll, agnostic("d", "d", "45")},
  {"Cumsum Cumprod Dequantize FakeQuantWithMinMaxVarsPerChannel", Arithmetic, like<0>},
  {"QuantizeV2 Requantize QuantizeDownAndShrinkRange QuantizedBiasAdd",
   Arithmetic, quantized<like<0>>},
  {"QuantizedAdd QuantizedMul", Arithmetic, quantized<broadcasting>},
  {"Range", Arithmetic, range},

  {"All Any Max Mean Min Prod Sum", Reduction, reduce, agnostic("da", "d", "45", Form::Reduce)},
  {"ArgMax ArgMin", Reduction, argMax, agnostic("da", "d", "", Form::Reduce)},
  {"TopK TopKV2", Reduction, topK},
  {"L2Loss RequantizationRange", Reduction, scalars},
  {"SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum SparseSegmentMean SparseSegmentSqrtN "
   "SparseSegmentSum", Reduction, segmentReduce},
  {"UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum",
   Reduction, unsortedSegmentReduce},

  {"Transpose ConjugateTranspose", Transpose, transpose},
  {"DataFormatVecPermute", Transpose, permuteVector},
  {"DataFormatDimMap", Transpose, mapAxes},

  {"Identity CheckNumerics GuaranteeConst PreventGradient Snapshot StopGradient",
   Reshaping, unchanged, agnostic("d", "d", "45")},
  {"RefIdentity DeepCopy EnsureShape Print _MklToTf", Reshaping, unchanged},
  {"IdentityN", Reshaping, parallelIdentity, agnostic("d", "d", "45", Form::Parallel)},
  {"Shape", Reshaping, shapeOf, agnostic("d", "v", "45")},
  {"ShapeN", Reshaping, shapeOf, agnostic("d", "v", "45", Form::Parallel)},
  {"Size", Reshaping, sizeOf},
  {"Rank", Reshaping, rankOf},
  {"Fill", Reshaping, fill, agnostic("v", "d", "4")},
  {"Reshape", Reshaping, reshape},
  {"QuantizedReshape", Reshaping, quantized<reshape>},
  {"ExpandDims", Reshaping, expandDims},
  {"Squeeze", Reshaping, squeeze, agnostic("d", "", "4", Form::Squeeze)},
  {"Concat", Reshaping, concat, agnostic("ad", "d", "45")},
  {"ConcatV2", Reshaping, concat, agnostic("da", "d", "45")},
  {"ConcatOffset", Reshaping, concatOffset},
  {"Split", Reshaping, split, agnostic("ad", "d", "45")},
  {"SplitV", Reshaping, splitBySizes, agnostic("d-a", "d", "45")},
  {"Slice", Reshaping, slice, agnostic("dvv", "d", "45")},
  {"StridedSlice", Reshaping, stridedSlice, agnostic("dvvv", "d", "4", Form::StridedSlice)},
  {"StridedSliceGrad", Reshaping, spelledBy<0>},
  {"Pad PadV2 MirrorPad", Reshaping, pad, agnostic("dp", "d", "4")},
  {"MirrorPadGrad", Reshaping, unpad, agnostic("dp", "d", "4")},
  {"ReverseV2", Reshaping, like<0>, agnostic("da", "d", "4")},
  {"Tile", Reshaping, tile, agnostic("dv", "d", "4")},
  {"BroadcastTo SparseToDense", Reshaping, spelledBy<1>},
  {"ScatterNd", Reshaping, spelledBy<2>},
  {"Pack", Reshaping, pack},
  {"Unpack", Reshaping, unpack},
  {"Gather GatherV2", Reshaping, gather},
  {"GatherNd", Reshaping, gatherNd},
  {"ResourceGather", Reshaping, gatherFromVariable},
  {"DynamicStitch ParallelDynamicStitch", Reshaping, dynamicStitch},
  {"OneHot", Reshaping, oneHot},
  {"Where", Reshaping, where},
  {"InvertPermutation", Reshaping, invertPermutation},
  {"BroadcastGradientArgs", Reshaping, reductionAxesOfBroadcast},
  {"Reverse ReverseSequence Roll RandomShuffle TensorScatterAdd TensorScatterUpdate",
   Reshaping, like<0>},
  {"DepthToSpace", Reshaping, depthToSpace, sensitive("d", "d", "4")},
  {"SpaceToDepth", Reshaping, spaceToDepth, sensitive("d", "d", "4")},
  {"SpaceToBatchND", Reshaping, spaceToBatch},
  {"BatchToSpaceND", Reshaping, batchToSpace},
  {"ExtractImagePatches", Reshaping, imagePatches, channelsLastOnly("d", "d")},
  {"ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor",
   Reshaping, resize, channelsLastOnly("d", "d")},
  {"ResizeNearestNeighborGrad", Reshaping, resize, channelsLastOnly("d", "d")},
  {"ResizeBicubicGrad ResizeBilinearGrad", Reshaping, like<1>, channelsLastOnly("dd", "d")},
  {"CropAndResize", Reshaping, cropAndResize, channelsLastOnly("d", "d")},

  {"Enter Exit NextIteration", Control, unchanged, agnostic("d", "d", "45")},
  {"RefEnter RefExit RefNextIteration", Control, unchanged},
  {"LoopCond", Control, scalars},
  {"Switch _SwitchN", Control, switchBranches, agnostic("d", "dd", "45")},
  {"RefSwitch", Control, switchBranches},
  {"Merge", Control, merge, agnostic("d", "d", "45", Form::Merge)},
  {"RefMerge", Control, merge},
  {"NoOp Assert ControlTrigger PartitionedCall StatefulPartitionedCall If StatelessIf While "
   "StatelessWhile Case StatelessCase", Control, nullptr},

  {"Assign", Training, assign},
  {"ApplyAdadelta ApplyAdagrad ApplyAdam ApplyFtrl ApplyGradientDescent ApplyMomentum ApplyRMSProp "
   "AssignAdd AssignSub ScatterAdd ScatterSub ScatterUpdate SparseApplyAdagrad SparseApplyFtrl "
   "SparseApplyMomentum", Training, like<0>},
  {"AssignVariableOp AssignAddVariableOp AssignSubVariableOp ResourceApplyAdam "
   "ResourceApplyGradientDescent ResourceApplyKerasMomentum ResourceApplyMomentum "
   "ResourceApplyRMSProp", Training, nullptr},
  {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", Training, crossEntropy},
  {"InTopK InTopKV2", Training, inTopK},

  {"RandomStandardNormal RandomUniform RandomUniformInt StatelessRandomUniform "
   "StatelessRandomUniformV2 StatelessRandomNormalV2 TruncatedNormal", Other, spelledBy<0>},
  {"HistogramSummary ImageSummary IsVariableInitialized MergeSummary QueueSizeV2 ReadFile "
   "ReaderReadV2 ScalarSummary ShardedFilename ShardedFilespec TFRecordReaderV2 TensorArrayScatterV3 "
   "TensorArraySizeV3 TensorArrayWriteV3 TextLineReaderV2 VarIsInitializedOp WholeFileReaderV2",
   Other, scalars},
  {"AsString StaticRegexFullMatch StringToHashBucketFast StringToNumber Substr", Other, like<0>},
  {"StringJoin", Other, broadcasting},
  {"ListDiff", Other, ofRank<1>},
  {"FIFOQueueV2 PaddingFIFOQueueV2 RandomShuffleQueueV2", Other, queue},
  {"QueueDequeueV2", Input, dequeue},
  {"QueueDequeueManyV2 QueueDequeueUpToV2", Input, dequeueMany},
  {"TensorArrayV3", Other, tensorArray},
  {"TensorArrayReadV3", Other, tensorArrayRead},
  {"TensorArrayGatherV3", Other, tensorArrayGather},
  {"TensorArrayConcatV3", Other, tensorArrayConcat},
  {"RestoreV2", Other, restore},
  {"DecodeBmp DecodeGif DecodeJpeg DecodePng", Other, decodeImage},
  {"DecodeRaw", Other, decodeRaw},
  {"DecodeWav", Other, decodeWav},
  {"AudioSpectrogram", Other, spectrogram},
  {"Mfcc", Other, cepstrum},
  {"ParseExample ParseExampleV2", Other, parseExample},
  {"StringSplit StringSplitV2", Other, splitStrings},
  {"DenseToDenseSetOperation", Other, setOperation},
  {"SparseReorder", Other, sparseReorder},
  {"SparseReshape", Other, sparseReshape},
  {"Unique UniqueWithCounts", Other, unique},
  {"NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 "
   "NonMaxSuppressionV5", Other, suppressBoxes},
};
// clang-format on

const std::unordered_map<std::string_view, const OpRow*>& rowsByName() {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, const OpRow*> byName;
    for (const OpRow& row : kRows)
      forEachWord(row.names, [&](std::string_view name) { byName.emplace(name, &row); });
    return byName;
  }();
  return kByName;
}

}  // namespace

std::string plainOpName(std::string_view name) {
  for (const std::string_view prefix : {"_MklNative", "_Mkl"}) {
    if (!name.starts_with(prefix) || rowsByName().contains(name)) continue;
    const std::string plain(name.substr(prefix.size()));
    return rowsByName().contains("_" + plain) && plain.starts_with("Fused") ? "_" + plain : plain;
  }
  return std::string(name);
}

const OpRow* findOpRow(std::string_view name) {
  const auto found = rowsByName().find(plainOpName(name));
  return found == rowsByName().end() ? nullptr : found->second;
}

std::vector<std::string_view> opsInTable() {
  std::vector<std::string_view> names;
  for (const auto& [name, row] : rowsByName()) names.push_back(name);
  return names;
}

}  // namespace grapnel
