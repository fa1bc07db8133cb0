#include <algorithm>
#include <memory>
#include <unordered_map>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "oneapi/dnnl/dnnl.hpp"
#include "strider/benchmarks/convolution/backend.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

// From the OpenMP runtime that comes with oneDNN, which has no header.
extern "C" void omp_set_num_threads(int threads);

namespace strider::bench {
namespace {

using Desc = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;
using Plan = dnnl::primitive_desc;

constexpr int kResidualArgument =
    DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1;

template <typename Function>
auto Catching(Function function) -> decltype(function()) {
  try {
    return function();
  } catch (const dnnl::error& error) {
    return absl::InternalError(error.what());
  }
}

const dnnl::engine& Cpu() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

// Of activations, in 2-D and in 3-D.
struct Format {
  const char* name;
  Tag planar;
  Tag volumetric;
};

constexpr Format kAny = {"any", Tag::any, Tag::any};
constexpr Format kNhwc = {"nhwc", Tag::nhwc, Tag::ndhwc};
constexpr Format kNchw = {"nchw", Tag::nchw, Tag::ncdhw};
constexpr Format kBlocksOf4 = {"nChw4c", Tag::nChw4c, Tag::nCdhw4c};
constexpr Format kBlocksOf8 = {"nChw8c", Tag::nChw8c, Tag::nCdhw8c};
constexpr Format kBlocksOf16 = {"nChw16c", Tag::nChw16c, Tag::nCdhw16c};

Format FormatOf(Layout layout) {
  return layout == Layout::kChannelsLast ? kNhwc : kNchw;
}

Desc Activations(const Tensor& tensor, const Format& format) {
  const absl::Span<const int64_t> dims = tensor.shape().dims();
  return {Dims(dims.begin(), dims.end()),
          tensor.dtype() == DType::kUInt8 ? Type::u8 : Type::f32,
          dims.size() == 5 ? format.volumetric : format.planar};
}

// oneDNN counts output channels first, even if they are transposed in memory.
Desc Weights(const Problem& problem, bool any_format) {
  const Layer& layer = problem.layer;
  const Shape& shape = problem.weights.shape();
  Dims dims(shape.dims().begin(), shape.dims().end());
  dims[0] /= layer.groups;
  Dims strides;
  for (int i = 0; i < shape.rank(); ++i)
    strides.push_back(shape.Stride(i, Layout::kContiguous));
  if (layer.transposed != 0) {
    std::swap(dims[0], dims[1]);
    std::swap(strides[0], strides[1]);
  }
  if (layer.groups > 1) {
    dims.insert(dims.begin(), layer.groups);
    strides.insert(strides.begin(), shape.num_elements() / layer.groups);
  }
  const Type type = problem.settings.int8 ? Type::s8 : Type::f32;
  return any_format ? Desc(dims, type, Tag::any) : Desc(dims, type, strides);
}

Desc PerChannel(const Problem& problem) {
  return {{problem.layer.k}, Type::f32, Tag::x};
}

// Empty if oneDNN has nothing for these formats.
Plan MakePlan(const Problem& problem, const Desc& input, const Desc& output) {
  const Settings& settings = problem.settings;
  const Layer& layer = problem.layer;
  dnnl::post_ops post;
  if (settings.in_place) {
    post.append_sum();
  } else if (settings.add) {
    post.append_binary(dnnl::algorithm::binary_add, output);
  }
  // With a zero point of 0, saturating to uint8 is the ReLU.
  if (settings.relu && !settings.int8) {
    post.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
  }
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(post);
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  if (settings.int8) {
    attributes.set_scales_mask(DNNL_ARG_WEIGHTS, layer.groups > 1 ? 0b11 : 0b1);
  }
  Dims strides;
  Dims gaps;
  Dims pads;
  for (const ConvAxis& axis : layer.options().axes) {
    strides.push_back(axis.stride);
    gaps.push_back(axis.dilation - 1);
    pads.push_back(axis.pad_before);
  }
  const Desc weights = Weights(problem, /*any_format=*/true);
  if (layer.transposed != 0) {
    return dnnl::deconvolution_forward::primitive_desc(
        Cpu(), dnnl::prop_kind::forward_inference,
        dnnl::algorithm::deconvolution_direct, input, weights,
        PerChannel(problem), output, strides, gaps, pads, pads, attributes,
        /*allow_empty=*/true);
  }
  return dnnl::convolution_forward::primitive_desc(
      Cpu(), dnnl::prop_kind::forward_inference,
      dnnl::algorithm::convolution_auto, input, weights, PerChannel(problem),
      output, strides, gaps, pads, pads, attributes, /*allow_empty=*/true);
}

std::string KernelName(const Problem& problem, const Plan& plan) {
  if (plan.src_desc() ==
          Activations(problem.input, FormatOf(problem.settings.layout)) &&
      plan.dst_desc() ==
          Activations(problem.output, FormatOf(problem.settings.layout))) {
    return plan.impl_info_str();
  }
  for (const Format& format :
       {kNhwc, kNchw, kBlocksOf4, kBlocksOf8, kBlocksOf16}) {
    if (plan.dst_desc() == Activations(problem.output, format)) {
      return absl::StrCat(plan.impl_info_str(), " ", format.name);
    }
  }
  return absl::StrCat(plan.impl_info_str(), " blocked");
}

// One for the requested layout, one for the formats that oneDNN picks itself,
// and one for its blocked format, which it does not always pick when it wins.
std::vector<Plan> MakePlans(const Problem& problem) {
  const auto isa = static_cast<unsigned>(dnnl::get_effective_cpu_isa());
  const bool avx512 =
      (isa & dnnl_cpu_isa_avx512_core) == dnnl_cpu_isa_avx512_core;
  const Format requested = FormatOf(problem.settings.layout);
  const std::pair<Format, Format> formats[] = {
      {requested, requested},
      {kAny, kAny},
      {kAny, avx512 ? kBlocksOf16 : kBlocksOf8}};

  std::vector<Plan> plans;
  for (const auto& [input, output] : formats) {
    Plan plan = MakePlan(problem, Activations(problem.input, input),
                         Activations(problem.output, output));
    if (!plan) continue;
    const auto same = [&](const Plan& other) {
      return KernelName(problem, other) == KernelName(problem, plan);
    };
    if (std::none_of(plans.begin(), plans.end(), same)) plans.push_back(plan);
  }
  // Its reference loops never win, and one call of them can take minutes.
  const auto slow = [](const Plan& plan) {
    return absl::StartsWith(plan.impl_info_str(), "ref");
  };
  if (!std::all_of(plans.begin(), plans.end(), slow))
    std::erase_if(plans, slow);
  return plans;
}

// A primitive and its arguments, each already in the format that it wants.
class Convolution {
 public:
  absl::Status Prepare(Problem& problem, const Plan& plan) {
    primitive_ = dnnl::primitive(plan);
    STRIDER_RETURN_IF_ERROR(
        Bind(DNNL_ARG_SRC, plan.src_desc(), Borrow(problem.input)));
    output_ = Borrow(problem.output);
    STRIDER_RETURN_IF_ERROR(Bind(DNNL_ARG_DST, plan.dst_desc(), output_));
    if (problem.settings.add && !problem.settings.in_place) {
      STRIDER_RETURN_IF_ERROR(
          Bind(kResidualArgument,
               plan.query_md(dnnl::query::exec_arg_md, kResidualArgument),
               Borrow(*problem.residual)));
    }
    STRIDER_RETURN_IF_ERROR(Bind(DNNL_ARG_WEIGHTS, plan.weights_desc(),
                                 {Weights(problem, /*any_format=*/false), Cpu(),
                                  problem.weights.view().raw_data()}));
    STRIDER_RETURN_IF_ERROR(
        Allocate(DNNL_ARG_SCRATCHPAD, plan.scratchpad_desc()));
    if (problem.settings.int8) return BindRequantization(problem);
    return Bind(DNNL_ARG_BIAS, plan.weights_desc(1),
                {PerChannel(problem), Cpu(), problem.bias.data<float>()});
  }

  void Run() {
    primitive_.execute(stream_, arguments_);
    stream_.wait();
  }
  void LoadOutput() { Reorder(output_, arguments_.at(DNNL_ARG_DST)); }
  void StoreOutput() { Reorder(arguments_.at(DNNL_ARG_DST), output_); }

 private:
  static dnnl::memory Borrow(Tensor& tensor) {
    return {Activations(tensor, FormatOf(tensor.layout())), Cpu(),
            tensor.view().raw_data()};
  }

  // From Strider's allocator, so that both sides have the same huge pages.
  absl::Status Allocate(int argument, const Desc& desc) {
    STRIDER_ASSIGN_OR_RETURN(
        Buffer buffer, Buffer::Allocate(static_cast<int64_t>(desc.get_size())));
    arguments_[argument] = {desc, Cpu(), buffer.data()};
    buffers_.push_back(std::move(buffer));
    return absl::OkStatus();
  }

  absl::Status Bind(int argument, const Desc& wanted, dnnl::memory source) {
    if (source.get_desc() == wanted) {
      arguments_[argument] = source;
    } else {
      STRIDER_RETURN_IF_ERROR(Allocate(argument, wanted));
      Reorder(source, arguments_[argument]);
    }
    return absl::OkStatus();
  }

  // Folds every scale and zero point into one multiplier and one bias for each
  // channel, in steps of the output, which leaves oneDNN the least to do.
  absl::Status BindRequantization(const Problem& problem) {
    constexpr int kScales = DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS;
    STRIDER_RETURN_IF_ERROR(Allocate(kScales, PerChannel(problem)));
    STRIDER_RETURN_IF_ERROR(Allocate(DNNL_ARG_BIAS, PerChannel(problem)));
    auto* scales = static_cast<float*>(arguments_[kScales].get_data_handle());
    auto* bias =
        static_cast<float*>(arguments_[DNNL_ARG_BIAS].get_data_handle());
    const auto [step, zero_point] = problem.output_params;
    // A residual brings the zero point with it.
    const auto offset =
        static_cast<float>(problem.settings.add ? 0 : zero_point);
    // The groups of a transposed layer share theirs.
    const std::vector<QParams>& params = problem.weight_quantization.params;
    for (int64_t k = 0; k < problem.layer.k; ++k) {
      scales[k] =
          problem.input_params.scale * params[k % params.size()].scale / step;
      bias[k] = problem.bias.data<float>()[k] / step + offset;
    }
    return absl::OkStatus();
  }

  void Reorder(dnnl::memory& from, dnnl::memory& to) {
    if (from == to) return;
    dnnl::reorder(from, to).execute(stream_, from, to);
    stream_.wait();
  }

  std::vector<Buffer> buffers_;
  dnnl::stream stream_{Cpu()};
  dnnl::primitive primitive_;
  std::unordered_map<int, dnnl::memory> arguments_;
  dnnl::memory output_;  // The problem's.
};

Contender::Step StepOf(std::shared_ptr<Convolution> convolution,
                       void (Convolution::*method)()) {
  return [convolution = std::move(convolution), method] {
    return Catching([&] {
      (*convolution.*method)();
      return absl::OkStatus();
    });
  };
}

}  // namespace

Contenders CreateOneDnn(Problem& problem, Context& context) {
  omp_set_num_threads(context.threads());
  return Catching([&]() -> Contenders {
    std::vector<Contender> contenders;
    for (const Plan& plan : MakePlans(problem)) {
      const auto convolution = std::make_shared<Convolution>();
      STRIDER_RETURN_IF_ERROR(convolution->Prepare(problem, plan));
      contenders.push_back({KernelName(problem, plan),
                            StepOf(convolution, &Convolution::Run),
                            StepOf(convolution, &Convolution::LoadOutput),
                            StepOf(convolution, &Convolution::StoreOutput)});
    }
    if (contenders.empty()) {
      return Unsupported("it has no kernel for this layer");
    }
    return contenders;
  });
}

}  // namespace strider::bench
