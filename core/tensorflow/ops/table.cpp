#include "core/tensorflow/ops/table.h"

#include "core/ops/op_table.h"
#include "core/tensorflow/ops/meanings.h"
#include "core/tensorflow/ops/shape_rules.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace rows {
namespace {

namespace read = readers::tensorflow;
using enum Category;
using enum GrapplerRanks;
using enum PortRole;
using namespace shapes;
using Form = LayoutForm;
using Gives = meaning::Measure::Gives;
using P = Pointwise;

constexpr Layout kNhwc = Layout::ChannelsLast;

// These take the ranks at which Grappler converts the op, and the roles of its inputs and outputs.
constexpr LayoutFacts sensitive(GrapplerRanks ranks, PortRoles inputs = {Data},
                                PortRoles outputs = {Data}, Form form = Form::Plain) {
  return {LayoutRole::Sensitive, inputs, outputs, form, Layout::Unknown, ranks};
}

constexpr LayoutFacts anyLayout(GrapplerRanks ranks, PortRoles inputs = {Data},
                                PortRoles outputs = {Data}, Form form = Form::Plain) {
  return {LayoutRole::Agnostic, inputs, outputs, form, Layout::Unknown, ranks};
}

// clang-format off
constexpr OpRow kRows[] = {
    {{op::Placeholder, op::PlaceholderV2}, Input, own(declaredShape)},
    {{op::PlaceholderWithDefault}, Input, own(placeholderWithDefault)},
    {{op::_Arg, op::IteratorGetNext, op::IteratorGetNextSync, op::InfeedDequeue,
      op::InfeedDequeueTuple, op::MapUnstage, op::MultiDeviceIteratorGetNextFromShard,
      op::OrderedMapUnstage, op::QueueDequeue, op::QueueDequeueMany, op::QueueDequeueUpTo,
      op::Unstage, op::_Retval}, Input},
    {{op::Const}, Weight, own(constant)},
    {{op::Variable, op::VariableV2, op::TemporaryVariable}, Weight, own(declaredShape)},
    {{op::VarHandleOp}, Weight, own(variableHandle)},
    {{op::ReadVariableOp}, Weight, own(readVariable)},

    {{op::Conv2D, op::DepthwiseConv2dNative}, Convolution, means(read::convolution),
      sensitive(Four)},
    {{op::Conv3D}, Convolution, means(read::convolution), sensitive(Five)},
    {{op::_FusedConv2D, op::_FusedConv3D, op::_FusedDepthwiseConv2dNative}, Convolution,
      resembles(read::convolution), sensitive(None)},
    {{op::Conv2DBackpropInput, op::DepthwiseConv2dNativeBackpropInput}, Convolution,
      means(read::inputGradient), sensitive(Four, {Vector, Unaffected, Data})},
    {{op::Conv3DBackpropInputV2}, Convolution, means(read::inputGradient), sensitive(Five, {Vector,
      Unaffected, Data})},
    {{op::Conv2DBackpropFilter, op::DepthwiseConv2dNativeBackpropFilter}, Convolution,
      own(spelledBy<1>), sensitive(Four, {Data, Unaffected, Data}, {})},
    {{op::Conv3DBackpropFilterV2}, Convolution, own(spelledBy<1>), sensitive(Five, {Data,
      Unaffected, Data}, {})},
    {{op::QuantizedConv2D}, Convolution, resembles(read::convolution, quantized<inferMeaning>),
      onlyIn(kNhwc)},
    {{op::MatMul}, MatrixProduct, means(read::matMul)},
    {{op::_FusedMatMul, op::SparseMatMul}, MatrixProduct, resembles(read::matMul)},
    {{op::BatchMatMul, op::BatchMatMulV2, op::BatchMatMulV3}, MatrixProduct,
      means(read::batchMatMul)},
    {{op::QuantizedMatMul}, MatrixProduct, resembles(read::matMul, quantized<inferMeaning>)},
    {{op::Einsum}, MatrixProduct, means(read::einsum)},

    {{op::FusedBatchNorm, op::FusedBatchNormV2, op::FusedBatchNormV3}, Normalization,
      resembles(read::batchNorm, batchNorm), sensitive(FourAndFive)},
    {{op::_FusedBatchNormEx}, Normalization, own(batchNorm), sensitive(Four, {Data, Unaffected,
      Unaffected, Unaffected, Unaffected, Data})},
    {{op::FusedBatchNormGrad, op::FusedBatchNormGradV2, op::FusedBatchNormGradV3}, Normalization,
      own(batchNormGradient), sensitive(FourAndFive, {Data, Data})},
    {{op::_FusedBatchNormGradEx}, Normalization, own(batchNormGradient), sensitive(None, {Data,
      Data, Unaffected, Unaffected, Unaffected, Unaffected, Unaffected, Data}, {Data, Unaffected,
      Unaffected, Unaffected, Unaffected, Data})},
    {{op::BatchNormWithGlobalNormalization}, Normalization, means(read::batchNorm, like<0>),
      onlyIn(kNhwc)},
    {{op::LRN}, Normalization, means(read::responseNorm), onlyIn(kNhwc)},
    {{op::LRNGrad}, Normalization, own(sameAsAll), onlyIn(kNhwc, {Data, Data, Data})},
    {{op::QuantizedBatchNormWithGlobalNormalization}, Normalization, own(quantized<like<0>>),
      onlyIn(kNhwc)},

    {{op::AvgPool, op::MaxPool}, Category::Pooling, means(read::pool, pool), sensitive(Four)},
    {{op::MaxPoolV2}, Category::Pooling, means(read::pool, pool), sensitive(Four, {Data, Vector,
      Vector})},
    {{op::AvgPool3D, op::MaxPool3D}, Category::Pooling, means(read::pool, pool), sensitive(None)},
    {{op::MaxPoolWithArgmax}, Category::Pooling, resembles(read::pool), onlyIn(kNhwc, {Data}, {Data,
      Data})},
    {{op::QuantizedMaxPool, op::QuantizedAvgPool}, Category::Pooling, resembles(read::pool,
      quantized<pool>), onlyIn(kNhwc)},
    {{op::AvgPoolGrad}, Category::Pooling, own(spelledBy<0>), sensitive(Four, {Vector, Data})},
    {{op::AvgPool3DGrad}, Category::Pooling, own(spelledBy<0>), sensitive(None, {Vector, Data})},
    {{op::MaxPoolGrad}, Category::Pooling, own(like<0>), sensitive(Four, {Data, Data, Data})},
    {{op::MaxPoolGradV2}, Category::Pooling, own(like<0>), sensitive(Four, {Data, Data, Data,
      Vector, Vector})},
    {{op::MaxPool3DGrad}, Category::Pooling, own(like<0>), sensitive(None, {Data, Data, Data})},
    {{op::MaxPoolGradGrad}, Category::Pooling, own(like<1>), sensitive(Four, {Data, Data, Data})},
    {{op::MaxPoolGradGradV2}, Category::Pooling, own(like<1>), sensitive(Four, {Data, Data, Data,
      Vector, Vector})},

    {{{op::Elu, P::Elu}, {op::LeakyRelu, P::LeakyRelu}, {op::Relu, P::Relu}, {op::Selu, P::Selu},
      {op::Sigmoid, P::Sigmoid}, {op::Softplus, P::Softplus}, {op::Tanh, P::Tanh}}, Activation,
      means(read::elementwise), anyLayout(FourAndFive)},
    {{{op::Relu6, P::Relu6}}, Activation, means(readers::relu6), anyLayout(FourAndFive)},
    {{{op::Softsign, P::Softsign}}, Activation, means(read::elementwise), anyLayout(None)},
    {{op::_MklSwish, op::_MklFusedMish}, Activation, own(like<0>), anyLayout(None)},
    {{{op::EluGrad, P::EluGrad}, {op::LeakyReluGrad, P::LeakyReluGrad},
      {op::Relu6Grad, P::Relu6Grad}, {op::ReluGrad, P::ReluGrad}, {op::SeluGrad, P::SeluGrad},
      {op::SigmoidGrad, P::SigmoidGrad}, {op::SoftplusGrad, P::SoftplusGrad},
      {op::TanhGrad, P::TanhGrad}}, Activation, means(read::onAlikeOperands), anyLayout(FourAndFive,
      {Data, Data})},
    {{op::SoftsignGrad}, Activation, own(sameAsAll), anyLayout(FourAndFive, {Data, Data})},
    {{op::Softmax}, Activation, means(read::softmax)},
    {{op::LogSoftmax}, Activation, means(readers::logSoftmax)},
    {{op::QuantizedRelu, op::QuantizedRelu6}, Activation, own(quantized<like<0>>), anyLayout(None)},

    {{op::BiasAdd}, Arithmetic, own(like<0>), sensitive(FourAndFive, {Data}, {Data}, Form::Bias)},
    {{op::BiasAddV1}, Arithmetic, own(like<0>), onlyIn(kNhwc)},
    {{op::BiasAddGrad}, Reduction, own(biasGradient), sensitive(FourAndFive, {Data}, {},
      Form::Bias)},
    {{{op::Abs, P::Abs}, {op::Acos, P::Acos}, {op::Asin, P::Asin}, {op::Atan, P::Atan},
      {op::Ceil, P::Ceil}, {op::Cos, P::Cos}, {op::Cosh, P::Cosh}, {op::Erf, P::Erf},
      {op::Erfc, P::Erfc}, {op::Exp, P::Exp}, {op::Expm1, P::Expm1}, {op::Floor, P::Floor},
      {op::IsFinite, P::IsFinite}, {op::IsInf, P::IsInf}, {op::IsNan, P::IsNan}, {op::Log, P::Log},
      {op::Log1p, P::Log1p}, {op::LogicalNot, P::Not}, {op::Neg, P::Neg},
      {op::Reciprocal, P::Reciprocal}, {op::Round, P::Round}, {op::Rsqrt, P::Rsqrt},
      {op::Sign, P::Sign}, {op::Sin, P::Sin}, {op::Sinh, P::Sinh}, {op::Sqrt, P::Sqrt},
      {op::Square, P::Square}, {op::Tan, P::Tan}}, Arithmetic, means(read::elementwise),
      anyLayout(FourAndFive)},
    {{op::Acosh, op::Angle, op::Asinh, op::Atanh, op::ComplexAbs, op::Conj, op::Digamma,
      op::FakeQuantWithMinMaxArgs, op::FakeQuantWithMinMaxVars, op::Imag, op::Inv, op::Lgamma,
      op::Real, op::Rint}, Arithmetic, own(like<0>), anyLayout(FourAndFive)},
    {{op::OnesLike}, Arithmetic, means(readers::onesLike), anyLayout(FourAndFive)},
    {{op::ZerosLike}, Arithmetic, means(readers::zerosLike), anyLayout(FourAndFive)},
    {{op::QuantizeAndDequantizeV2, op::QuantizeAndDequantizeV3, op::QuantizeAndDequantizeV4},
      Arithmetic, own(like<0>), anyLayout(FourAndFive, {Data}, {Data}, Form::Quantize)},
    {{op::Erfinv, op::Invert, op::Ndtri}, Arithmetic, own(like<0>), anyLayout(None)},
    {{op::Cast}, Arithmetic, means(read::cast), anyLayout(FourAndFive)},
    {{op::Bitcast}, Arithmetic, own(bitcast), anyLayout(FourAndFive)},
    {{op::InvGrad}, Arithmetic, own(sameAsAll), anyLayout(FourAndFive, {Data, Data})},
    {{{op::ReciprocalGrad, P::ReciprocalGrad}, {op::RsqrtGrad, P::RsqrtGrad},
      {op::SqrtGrad, P::SqrtGrad}}, Arithmetic, means(read::onAlikeOperands), anyLayout(FourAndFive,
      {Data, Data})},
    {{{op::Add, P::Add}, {op::AddV2, P::Add}, {op::Atan2, P::Atan2}, {op::Div, P::Div},
      {op::Equal, P::Equal}, {op::FloorDiv, P::FloorDiv}, {op::Greater, P::Greater},
      {op::GreaterEqual, P::GreaterEqual}, {op::Less, P::Less}, {op::LessEqual, P::LessEqual},
      {op::LogicalAnd, P::And}, {op::LogicalOr, P::Or}, {op::Maximum, P::Maximum},
      {op::Minimum, P::Minimum}, {op::Mul, P::Mul}, {op::NotEqual, P::NotEqual}, {op::Pow, P::Pow},
      {op::RealDiv, P::Div}, {op::SquaredDifference, P::SquaredDifference}, {op::Sub, P::Sub}},
      Arithmetic, means(read::elementwise), anyLayout(FourAndFive, {Data, Data}, {Data},
      Form::Broadcast)},
    {{op::ApproximateEqual, op::Complex, op::Igamma, op::Igammac, op::Mod, op::Polygamma,
      op::TruncateDiv, op::TruncateMod, op::Zeta}, Arithmetic, own(broadcasting),
      anyLayout(FourAndFive, {Data, Data}, {Data}, Form::Broadcast)},
    {{op::BitwiseAnd, op::BitwiseOr, op::BitwiseXor, op::LeftShift, op::RightShift, op::Xdivy,
      op::Xlog1py, op::Xlogy}, Arithmetic, own(broadcasting), anyLayout(None, {Data, Data}, {Data},
      Form::Broadcast)},
    {{{op::DivNoNan, P::DivNoNan}, {op::FloorMod, P::FloorMod}, {op::MulNoNan, P::MulNoNan}},
      Arithmetic, means(read::elementwise), anyLayout(None, {Data, Data}, {Data}, Form::Broadcast)},
    {{op::Betainc}, Arithmetic, own(broadcasting), anyLayout(FourAndFive, {Data, Data, Data},
      {Data}, Form::Broadcast)},
    {{op::SelectV2}, Arithmetic, means(readers::select), anyLayout(Four, {Data, Data, Data}, {Data},
      Form::Broadcast)},
    {{op::Select}, Arithmetic, means(readers::selectAlongBatch), anyLayout(Four, {Data, Data, Data},
      {Data}, Form::Select)},
    {{op::ClipByValue}, Arithmetic, own(like<0>), anyLayout(None, {Data, Data, Data}, {Data},
      Form::Broadcast)},
    {{{op::AddN, P::Add}}, Arithmetic, means(read::onAlikeOperands), anyLayout(FourAndFive)},
    {{op::Cumsum, op::Cumprod}, Arithmetic, means(read::cumulate)},
    {{op::Dequantize, op::FakeQuantWithMinMaxVarsPerChannel}, Arithmetic, own(like<0>)},
    {{op::QuantizeV2, op::Requantize, op::QuantizeDownAndShrinkRange, op::QuantizedBiasAdd},
      Arithmetic, own(quantized<like<0>>)},
    {{op::QuantizedAdd, op::QuantizedMul}, Arithmetic, own(quantized<broadcasting>)},
    {{op::Range}, Arithmetic, means(readers::range)},

    {{op::All, op::Any, op::Max, op::Mean, op::Min, op::Prod, op::Sum}, Reduction,
      means(read::reduce), anyLayout(FourAndFive, {Data, Axes}, {Data}, Form::Reduce)},
    {{op::ArgMax}, Reduction, means(readers::argMax), anyLayout(None, {Data, Axes}, {Data},
      Form::Reduce)},
    {{op::ArgMin}, Reduction, means(readers::argMin), anyLayout(None, {Data, Axes}, {Data},
      Form::Reduce)},
    {{op::TopK}, Reduction, means(read::topK)},
    {{op::TopKV2}, Reduction, means(readers::topK)},
    {{op::L2Loss, op::RequantizationRange}, Reduction, own(scalars)},
    {{op::SegmentMax, op::SegmentMean, op::SegmentMin, op::SegmentProd, op::SegmentSum,
      op::SparseSegmentMean, op::SparseSegmentSqrtN, op::SparseSegmentSum}, Reduction,
      own(segmentReduce)},
    {{op::UnsortedSegmentMax, op::UnsortedSegmentMin, op::UnsortedSegmentProd,
      op::UnsortedSegmentSum}, Reduction, own(unsortedSegmentReduce)},

    {{op::Transpose}, Transpose, means(readers::transpose)},
    {{op::ConjugateTranspose}, Transpose, resembles(readers::transpose)},
    {{op::DataFormatVecPermute}, Transpose, own(permuteVector)},
    {{op::DataFormatDimMap}, Transpose, own(mapAxes)},

    {{op::Identity, op::CheckNumerics, op::GuaranteeConst, op::PreventGradient, op::Snapshot,
      op::StopGradient}, Reshaping, own(unchanged), anyLayout(FourAndFive)},
    {{op::RefIdentity, op::DeepCopy, op::EnsureShape, op::Print, op::_MklToTf}, Reshaping,
      own(unchanged)},
    {{op::IdentityN}, Reshaping, own(parallelIdentity), anyLayout(FourAndFive, {Data}, {Data},
      Form::Parallel)},
    {{op::Shape}, Reshaping, means(readers::measure<Gives::Sizes>), anyLayout(FourAndFive, {Data},
      {Vector})},
    {{op::ShapeN}, Reshaping, own(shapeOf), anyLayout(FourAndFive, {Data}, {Vector},
      Form::Parallel)},
    {{op::Size}, Reshaping, means(readers::measure<Gives::Elements>)},
    {{op::Rank}, Reshaping, means(readers::measure<Gives::Rank>)},
    {{op::Fill}, Reshaping, means(readers::fill), anyLayout(Four, {Vector})},
    {{op::Reshape}, Reshaping, means(readers::reshape)},
    {{op::QuantizedReshape}, Reshaping, resembles(readers::reshape, quantized<inferMeaning>)},
    {{op::ExpandDims}, Reshaping, means(readers::unsqueeze)},
    {{op::Squeeze}, Reshaping, means(read::squeeze), anyLayout(Four, {Data}, {}, Form::Squeeze)},
    {{op::Concat}, Reshaping, means(read::concat), anyLayout(FourAndFive, {Axes, Data})},
    {{op::ConcatV2}, Reshaping, means(read::concat), anyLayout(FourAndFive, {Data, Axes})},
    {{op::ConcatOffset}, Reshaping, own(concatOffset)},
    {{op::Split}, Reshaping, means(readers::splitEqually), anyLayout(FourAndFive, {Axes, Data})},
    {{op::SplitV}, Reshaping, means(readers::splitBySizes), anyLayout(FourAndFive, {Data,
      Unaffected, Axes})},
    {{op::Slice}, Reshaping, means(readers::slice), anyLayout(FourAndFive, {Data, Vector, Vector})},
    {{op::StridedSlice}, Reshaping, means(read::stridedSlice), anyLayout(Four, {Data, Vector,
      Vector, Vector}, {Data}, Form::StridedSlice)},
    {{op::StridedSliceGrad}, Reshaping, own(spelledBy<0>)},
    {{op::Pad, op::PadV2}, Reshaping, means(readers::pad), anyLayout(Four, {Data, Paddings})},
    {{op::MirrorPad}, Reshaping, means(read::mirrorPad), anyLayout(Four, {Data, Paddings})},
    {{op::MirrorPadGrad}, Reshaping, own(unpad), anyLayout(Four, {Data, Paddings})},
    {{op::ReverseV2}, Reshaping, means(readers::reverse), anyLayout(Four, {Data, Axes})},
    {{op::Tile}, Reshaping, means(readers::tile), anyLayout(Four, {Data, Vector})},
    {{op::BroadcastTo}, Reshaping, means(readers::broadcastTo)},
    {{op::SparseToDense}, Reshaping, means(read::sparseToDense)},
    {{op::ScatterNd}, Reshaping, own(spelledBy<2>)},
    {{op::Pack}, Reshaping, means(read::pack)},
    {{op::Unpack}, Reshaping, means(read::unpack)},
    {{op::Gather, op::GatherV2}, Reshaping, means(read::gather)},
    {{op::GatherNd}, Reshaping, means(readers::gatherNd)},
    {{op::ResourceGather}, Reshaping, own(gatherFromVariable)},
    {{op::DynamicStitch, op::ParallelDynamicStitch}, Reshaping, own(dynamicStitch)},
    {{op::OneHot}, Reshaping, means(read::oneHot)},
    {{op::Where}, Reshaping, means(readers::nonZero)},
    {{op::InvertPermutation}, Reshaping, own(invertPermutation)},
    {{op::BroadcastGradientArgs}, Reshaping, own(reductionAxesOfBroadcast)},
    {{op::Reverse, op::ReverseSequence, op::Roll, op::RandomShuffle, op::TensorScatterAdd,
      op::TensorScatterUpdate}, Reshaping, own(like<0>)},
    {{op::DepthToSpace, op::SpaceToDepth}, Reshaping, means(read::moveBlocks), sensitive(Four)},
    {{op::SpaceToBatchND}, Reshaping, means(readers::spaceToBatch)},
    {{op::BatchToSpaceND}, Reshaping, means(readers::batchToSpace)},
    {{op::ExtractImagePatches}, Reshaping, resembles(read::patches, imagePatches), onlyIn(kNhwc)},
    {{op::ResizeArea, op::ResizeBicubic}, Reshaping, resembles(read::resize), onlyIn(kNhwc)},
    {{op::ResizeBilinear, op::ResizeNearestNeighbor}, Reshaping, means(read::resize),
      onlyIn(kNhwc)},
    {{op::ResizeNearestNeighborGrad}, Reshaping, resembles(read::resize), onlyIn(kNhwc)},
    {{op::ResizeBicubicGrad, op::ResizeBilinearGrad}, Reshaping, own(like<1>), onlyIn(kNhwc, {Data,
      Data})},
    {{op::CropAndResize}, Reshaping, own(cropAndResize), onlyIn(kNhwc)},

    {{op::Enter, op::Exit, op::NextIteration}, Control, own(unchanged), anyLayout(FourAndFive)},
    {{op::RefEnter, op::RefExit, op::RefNextIteration}, Control, own(unchanged)},
    {{op::LoopCond}, Control, own(scalars)},
    {{op::Switch, op::_SwitchN}, Control, own(switchBranches), anyLayout(FourAndFive, {Data}, {Data,
      Data})},
    {{op::RefSwitch}, Control, own(switchBranches)},
    {{op::Merge}, Control, own(merge), anyLayout(FourAndFive, {Data}, {Data}, Form::Merge)},
    {{op::RefMerge}, Control, own(merge)},
    {{op::NoOp, op::Assert, op::ControlTrigger, op::PartitionedCall, op::StatefulPartitionedCall,
      op::If, op::StatelessIf, op::While, op::StatelessWhile, op::Case, op::StatelessCase},
      Control},

    {{op::Assign}, Training, own(assign)},
    {{op::ApplyAdadelta, op::ApplyAdagrad, op::ApplyAdam, op::ApplyFtrl, op::ApplyGradientDescent,
      op::ApplyMomentum, op::ApplyRMSProp, op::AssignAdd, op::AssignSub, op::ScatterAdd,
      op::ScatterSub, op::ScatterUpdate, op::SparseApplyAdagrad, op::SparseApplyFtrl,
      op::SparseApplyMomentum}, Training, own(like<0>)},
    {{op::AssignVariableOp, op::AssignAddVariableOp, op::AssignSubVariableOp, op::ResourceApplyAdam,
      op::ResourceApplyGradientDescent, op::ResourceApplyKerasMomentum, op::ResourceApplyMomentum,
      op::ResourceApplyRMSProp}, Training},
    {{op::SoftmaxCrossEntropyWithLogits, op::SparseSoftmaxCrossEntropyWithLogits}, Training,
      own(crossEntropy)},
    {{op::InTopK, op::InTopKV2}, Training, own(inTopK)},

    {{op::RandomStandardNormal, op::RandomUniform, op::RandomUniformInt, op::StatelessRandomUniform,
      op::StatelessRandomUniformV2, op::StatelessRandomNormalV2, op::TruncatedNormal}, Other,
      own(spelledBy<0>)},
    {{op::HistogramSummary, op::ImageSummary, op::IsVariableInitialized, op::MergeSummary,
      op::QueueSizeV2, op::ReadFile, op::ReaderReadV2, op::ScalarSummary, op::ShardedFilename,
      op::ShardedFilespec, op::TFRecordReaderV2, op::TensorArrayScatterV3, op::TensorArraySizeV3,
      op::TensorArrayWriteV3, op::TextLineReaderV2, op::VarIsInitializedOp, op::WholeFileReaderV2},
      Other, own(scalars)},
    {{op::AsString, op::StaticRegexFullMatch, op::StringToHashBucketFast, op::StringToNumber,
      op::Substr}, Other, own(like<0>)},
    {{op::StringJoin}, Other, own(broadcasting)},
    {{op::ListDiff}, Other, own(ofRank<1>)},
    {{op::FIFOQueueV2, op::PaddingFIFOQueueV2, op::RandomShuffleQueueV2}, Other, own(queue)},
    {{op::QueueDequeueV2}, Input, own(dequeue)},
    {{op::QueueDequeueManyV2, op::QueueDequeueUpToV2}, Input, own(dequeueMany)},
    {{op::TensorArrayV3}, Other, own(tensorArray)},
    {{op::TensorArrayReadV3}, Other, own(tensorArrayRead)},
    {{op::TensorArrayGatherV3}, Other, own(tensorArrayGather)},
    {{op::TensorArrayConcatV3}, Other, own(tensorArrayConcat)},
    {{op::RestoreV2}, Other, own(restore)},
    {{op::DecodeBmp, op::DecodeGif, op::DecodeJpeg, op::DecodePng}, Other, own(decodeImage)},
    {{op::DecodeRaw}, Other, own(decodeRaw)},
    {{op::DecodeWav}, Other, own(decodeWav)},
    {{op::AudioSpectrogram}, Other, own(spectrogram)},
    {{op::Mfcc}, Other, own(cepstrum)},
    {{op::ParseExample, op::ParseExampleV2}, Other, own(parseExample)},
    {{op::StringSplit, op::StringSplitV2}, Other, own(splitStrings)},
    {{op::DenseToDenseSetOperation}, Other, own(setOperation)},
    {{op::SparseReorder}, Other, own(sparseReorder)},
    {{op::SparseReshape}, Other, own(sparseReshape)},
    {{op::Unique, op::UniqueWithCounts}, Other, own(unique)},
    {{op::NonMaxSuppression, op::NonMaxSuppressionV2, op::NonMaxSuppressionV3,
      op::NonMaxSuppressionV4, op::NonMaxSuppressionV5}, Other, own(suppressBoxes)},
};

constexpr Tagged<Kind> kKinds[] = {
    {Kind::Input, {op::Placeholder, op::PlaceholderV2}},
    {Kind::DefaultedInput, {op::PlaceholderWithDefault}}, {Kind::Argument, {op::_Arg}},
    {Kind::Result, {op::_Retval}}, {Kind::Constant, {op::Const}}, {Kind::Identity, {op::Identity}},
    {Kind::Identities, {op::IdentityN}}, {Kind::Barrier, {op::StopGradient}},
    {Kind::Add, {op::Add, op::AddV2}}, {Kind::Subtract, {op::Sub}}, {Kind::Multiply, {op::Mul}},
    {Kind::Divide, {op::RealDiv}}, {Kind::Power, {op::Pow}}, {Kind::Not, {op::LogicalNot}},
    {Kind::Cast, {op::Cast}}, {Kind::Bias, {op::BiasAdd}}, {Kind::Uniform, {op::RandomUniform}},
    {Kind::Sum, {op::Sum}}, {Kind::Mean, {op::Mean}}, {Kind::Transpose, {op::Transpose}},
    {Kind::Reshape, {op::Reshape}}, {Kind::Squeeze, {op::Squeeze}},
    {Kind::Unsqueeze, {op::ExpandDims}}, {Kind::Concat, {op::ConcatV2}},
    {Kind::Call, {op::PartitionedCall, op::StatefulPartitionedCall}},
    {Kind::If, {op::If, op::StatelessIf}}, {Kind::Case, {op::Case, op::StatelessCase}},
    {Kind::While, {op::While, op::StatelessWhile}}, {Kind::Switch, {op::Switch, op::RefSwitch}},
    {Kind::Merge, {op::Merge, op::RefMerge}}, {Kind::Enter, {op::Enter, op::RefEnter}},
    {Kind::Exit, {op::Exit, op::RefExit}},
    {Kind::NextIteration, {op::NextIteration, op::RefNextIteration}}, {Kind::Group, {op::NoOp}},
    {Kind::Trigger, {op::ControlTrigger}}, {Kind::Assert, {op::Assert}},
    {Kind::Variable, {op::Variable, op::VariableV2, op::VarHandleOp}},
    {Kind::ReadVariable, {op::ReadVariableOp}},
    {Kind::IsInitialized, {op::IsVariableInitialized, op::VarIsInitializedOp}},
};

constexpr Tagged<Trait> kTraits[] = {
    {Trait::PassesOn, {op::Identity, op::IdentityN, op::RefIdentity, op::StopGradient,
      op::PreventGradient, op::Snapshot, op::_Retval, op::Enter, op::RefEnter, op::Exit,
      op::RefExit, op::NextIteration, op::RefNextIteration, op::LoopCond}},
    {Trait::Reference, {op::Variable, op::VariableV2}},
    {Trait::ReadsVariable, {op::ReadVariableOp, op::VariableShape, op::ResourceGather,
      op::ResourceGatherNd, op::VarIsInitializedOp}},
    {Trait::SetsUpState, {op::Assign, op::AssignVariableOp, op::IsVariableInitialized,
      op::MergeV2Checkpoints, op::Save, op::SaveSlices, op::SaveV2, op::VarIsInitializedOp,
      op::InitializeTableV2, op::LookupTableImportV2}},
    {Trait::HasEffect, {op::CheckNumerics, op::EnsureShape}},
    {Trait::Jumps, {op::ArgMax, op::ArgMin, op::Ceil, op::Floor, op::FloorDiv, op::FloorMod,
      op::Greater, op::GreaterEqual, op::Less, op::LessEqual, op::Round, op::Sign}},
    {Trait::Loss, {op::SoftmaxCrossEntropyWithLogits, op::SparseSoftmaxCrossEntropyWithLogits}},
    {Trait::Weighted, {op::Conv2D, op::Conv3D, op::DepthwiseConv2dNative, op::MatMul,
      op::Conv2DBackpropInput, op::Conv3DBackpropInputV2}},
};
// clang-format on

const OpTable<>& table() {
  static const OpTable<> kTable(kRows, kKinds, kTraits);
  return kTable;
}

}  // namespace
}  // namespace rows

std::string plainOpName(std::string_view name) {
  for (const std::string_view prefix : {"_MklNative", "_Mkl"}) {
    if (!name.starts_with(prefix) || rows::table().rowOf(name)) continue;
    const std::string plain(name.substr(prefix.size()));
    return rows::table().rowOf("_" + plain) && plain.starts_with("Fused") ? "_" + plain : plain;
  }
  return std::string(name);
}

void describeFromTable(Op& op) { rows::table().describe(op, plainOpName(op.name)); }
bool isInTable(std::string_view name) { return rows::table().rowOf(plainOpName(name)) != nullptr; }
std::vector<std::string_view> opsInTable() { return rows::table().names(); }

}  // namespace grapnel
