#include "core/pytorch/files/archive.h"

#include <charconv>

#include "core/graph/words.h"
#include "kernels/cpu/strided_copy.h"

namespace grapnel::pytorch {
namespace {

constexpr int kSchema = 8;
constexpr std::size_t kMostJsonBytes = std::size_t{1} << 29;
constexpr Dim kMostRepeatedBytes = Dim{1} << 30;
constexpr int kDeepestSize = 32;

[[noreturn]] void failAsOlder() {
  fail(
      "this .pt2 is from a PyTorch before 2.9, which pickled its weights. Load it with "
      "torch.export.load() in PyTorch 2.9 or later, and save it again");
}

// As SymPy spells it: Add(Mul(Integer(2), Symbol('s0', integer=True)), Integer(1)).
Dim takeSize(std::string_view& text, int depth = 0) {
  text.remove_prefix(std::min(text.find_first_not_of(", "), text.size()));
  const std::string_view head = takeUntil(text, '(');
  if (head == "Symbol" || head == "Integer") {
    std::string_view inside = takeUntil(text, ')');
    Dim number = kUnknown;
    std::from_chars(inside.data(), inside.data() + inside.size(), number);
    takeUntil(inside, '\'');
    return head == "Integer" ? numberOrUnknown(number)
                             : namedDim(std::string(takeUntil(inside, '\'')));
  }
  if (depth == kDeepestSize || (head != "Add" && head != "Mul")) text = {};
  Dim size = text.empty() ? kUnknown : takeSize(text, depth + 1);
  while (text.starts_with(','))
    size = (head == "Add" ? add : multiply)(size, takeSize(text, depth + 1));
  takeUntil(text, ')');
  return size;
}

// An input's size such as 2·s0 is one symbol, as it is in other formats.
Dim decodeSize(const Json& size) {
  if (size.contains("as_int")) return numberOrUnknown(size["as_int"].get<Dim>());
  std::string_view text = size.at("as_expr").at("expr_str").get_ref<const std::string&>();
  const Dim value = takeSize(text);
  return value == kUnknown || isKnown(value) ? value : namedDim(spellDim(value));
}

// At the sizes of the example that was exported. −1 where the data decides.
Dim exampleOf(const Json& size) {
  const Json* number = &size;
  for (const char* key : {"as_expr", "hint", "as_int"})
    if (number->contains(key)) number = &(*number)[key];
  return number->is_number_integer() ? number->get<Dim>() : -1;
}

// A weight is any view of its storage.
ConstantPtr viewOf(const Bytes& storage, const Recorded& recorded, Dim offset) {
  const Shape& shape = recorded.type.shape;
  const Strides& strides = recorded.strides;
  const Dim width = static_cast<Dim>(byteSize(recorded.type.dtype)) * (recorded.isComplex ? 2 : 1);
  const auto constant = std::make_shared<Constant>(recorded.type.dtype, shape);
  if (shape.elements() == 0 || width == 0) return constant;
  Dim last = offset;
  for (int axis = 0; axis < strides.rank(); ++axis)
    last = add(last, multiply(strides.sizes[axis] - 1, strides.steps[axis]));
  const Dim count = product(strides.sizes);
  if (!shape.isComplete() || count != floorDivide(shape.elements(), recorded.isComplex ? 2 : 1) ||
      offset < 0 || last < 0 || last >= static_cast<Dim>(storage.size()) / width)
    fail("it has too few bytes for the shape {}", toString(shape));
  if (strides.isContiguous()) {
    constant->bytes = storage.slice(offset * width, count * width);
    return constant;
  }
  if (count - (last - offset + 1) > kMostRepeatedBytes / width)
    fail("it repeats its values to fill over 1 GB, as the shape {}", toString(shape));
  Tensor dense(constant->dtype, shape.dims());
  cpu::copyStrided(
      strides.sizes, width,
      {reinterpret_cast<const std::byte*>(storage.data()) + offset * width, strides.steps},
      {dense.data(), cpu::stridesOf(strides.sizes)});
  return Constant::of(dense);
}

}  // namespace

DType decodeType(const Json& number) {
  using enum DType;
  static constexpr std::pair<int, DType> kTypes[] = {
      {1, UInt8},         {2, Int8},          {3, Int16},       {4, Int32},       {5, Int64},
      {6, Float16},       {7, Float32},       {8, Float64},     {10, Complex64},  {11, Complex128},
      {12, Bool},         {13, BFloat16},     {28, UInt16},     {29, Float8E4M3}, {30, Float8E5M2},
      {31, Float8E4M3Uz}, {32, Float8E5M2Uz}, {33, Float8E8M0}, {34, UInt32},     {35, UInt64}};
  for (const auto& [own, dtype] : kTypes)
    if (number == own) return dtype;
  return Unknown;
}

Recorded decodeTensor(const Json& meta) {
  constexpr int kStrided = 7;
  const Json& sizes = meta.at("sizes");
  if (sizes.size() >= kMaxRank) fail("a tensor has over {} dimensions", kMaxRank - 1);
  Recorded recorded;
  DType dtype = meta.at("layout") == kStrided ? decodeType(meta.at("dtype")) : DType::Unknown;
  Dims dims;
  for (const Json& size : sizes) {
    dims.push_back(decodeSize(size));
    recorded.strides.sizes.push_back(exampleOf(size));
  }
  for (const Json& step : meta.at("strides")) recorded.strides.steps.push_back(exampleOf(step));
  const auto isTold = [&](const Dims& list) {
    return list.size() == dims.size() &&
           std::ranges::all_of(list, [](Dim item) { return item >= 0; });
  };
  if (!isTold(recorded.strides.sizes) || !isTold(recorded.strides.steps)) recorded.strides = {};
  recorded.isComplex = dtype == DType::Complex64 || dtype == DType::Complex128;
  if (recorded.isComplex) {
    dims.push_back(2);
    dtype = dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
  }
  recorded.type = {.dtype = dtype, .shape = dims};
  return recorded;
}

Archive::Archive(Bytes file) : zip_(std::move(file)) {
  for (const std::string& name : zip_.names()) {
    if (name.ends_with("serialized_exported_program.json")) failAsOlder();
    if (name.ends_with("/archive_format") || name == "archive_format")
      root_ = name.substr(0, name.rfind('/') + 1);
  }
  const std::string folder = root_ + "models/";
  for (const std::string& name : zip_.names())
    if (name.starts_with(folder) && name.ends_with(".json"))
      programs_.push_back(name.substr(folder.size(), name.rfind('.') - folder.size()));
  if (programs_.empty())
    fail(
        "this archive holds no exported program. Grapnel reads what torch.export.save() writes, "
        "and not what torch.save(), torch.jit.save() or AOTInductor do");
  program_ = parse(fmt::format("models/{}.json", programs_[0]));
  const Dim schema = program_.at("schema_version").at("major");
  if (schema > kSchema)
    fail(
        "this .pt2 has version {} of PyTorch's schema, and Grapnel reads version {}. Export it "
        "with PyTorch 2.9 to 2.13, or to ONNX",
        schema, kSchema);
  if (zip_.has(root_ + "byteorder") &&
      zip_.read(root_ + "byteorder", kMostJsonBytes).view() != "little")
    fail("this .pt2 was written on a big-endian machine");
  for (const char* kind : {"weights", "constants"}) {
    const std::string list = fmt::format("data/{0}/{1}_{0}_config.json", kind, programs_[0]);
    if (schema < kSchema || !zip_.has(root_ + list)) failAsOlder();
    lists_[fmt::format("{}data/{}/", root_, kind)] = parse(list);
  }
}

Json Archive::parse(const std::string& path) const {
  return Json::parse(zip_.read(root_ + path, kMostJsonBytes).view());
}

ConstantPtr Archive::weight(const std::string& name) {
  for (const auto& [folder, list] : lists_) {
    if (!list.at("config").contains(name)) continue;
    const Json& entry = list["config"][name];
    if (entry.at("use_pickle") != false) return nullptr;
    const std::string path = folder + entry.at("path_name").get<std::string>();
    if (!storages_.contains(path)) storages_[path] = zip_.read(path);
    const Json& meta = entry.at("tensor_meta");
    return viewOf(storages_[path], decodeTensor(meta), exampleOf(meta.at("storage_offset")));
  }
  fail("the archive does not hold it");
}

}  // namespace grapnel::pytorch
