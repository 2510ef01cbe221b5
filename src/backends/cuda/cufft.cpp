#include "backends/cuda/cufft.h"

#include <algorithm>
#include <array>
#include <bit>

namespace striate::cuda {
namespace {

using device::Fourier;
using Kind = Fourier::Kind;

constexpr std::size_t kMostPlans = 32;

// From cufft.h.
using Handle = int;
enum class Result : int {
  Success = 0x0,
  AllocFailed = 0x2,
  InvalidSize = 0x8,
  NotSupported = 0x10
};
enum class Type : int { R2C = 0x2a, C2R = 0x2c, C2C = 0x29, D2Z = 0x6a, Z2D = 0x6c, Z2Z = 0x69 };
constexpr int kForward = -1;
constexpr int kInverse = 1;

void check(Result result, const char* call) {
  if (result == Result::Success) return;
  if (result == Result::AllocFailed) fail<MemoryError>("cuFFT: {} ran out of memory", call);
  fail<DeviceError>("cuFFT: {} failed with cufftResult {}", call, static_cast<int>(result));
}

Type type_of(const Fourier& job) {
  const bool single = job.precision == DType::Float32;
  if (job.kind == Kind::FromReal) return single ? Type::R2C : Type::D2Z;
  if (job.kind == Kind::ToReal) return single ? Type::C2R : Type::Z2D;
  return single ? Type::C2C : Type::Z2Z;
}

}  // namespace

struct Cufft::Api {
  void* library;
  void* driver;

  using Size = long long;
  Result (*cufftCreate)(Handle*) = Symbol{library, "cufftCreate"};
  Result (*cufftDestroy)(Handle) = Symbol{library, "cufftDestroy"};
  Result (*cufftSetAutoAllocation)(Handle, int) = Symbol{library, "cufftSetAutoAllocation"};
  Result (*cufftMakePlanMany64)(Handle, int rank, Size* lengths, Size* in_extents, Size in_stride,
                                Size in_distance, Size* out_extents, Size out_stride,
                                Size out_distance, Type, Size batch,
                                std::size_t* workspace) = Symbol{library, "cufftMakePlanMany64"};
  Result (*cufftSetStream)(Handle, CUstream) = Symbol{library, "cufftSetStream"};
  Result (*cufftSetWorkArea)(Handle, void*) = Symbol{library, "cufftSetWorkArea"};
  Result (*cufftExecC2C)(Handle, void*, void*, int direction) = Symbol{library, "cufftExecC2C"};
  Result (*cufftExecZ2Z)(Handle, void*, void*, int direction) = Symbol{library, "cufftExecZ2Z"};
  Result (*cufftExecR2C)(Handle, void*, void*) = Symbol{library, "cufftExecR2C"};
  Result (*cufftExecD2Z)(Handle, void*, void*) = Symbol{library, "cufftExecD2Z"};
  Result (*cufftExecC2R)(Handle, void*, void*) = Symbol{library, "cufftExecC2R"};
  Result (*cufftExecZ2D)(Handle, void*, void*) = Symbol{library, "cufftExecZ2D"};
  CUresult (*cuCtxSynchronize)() = Symbol{driver, "cuCtxSynchronize"};
};

/// A cuFFT plan with no workspace of its own. Each run brings one, so runs on several streams may
/// overlap.
class Cufft::Plan {
 public:
  Plan(const Api& api, Fourier job) : api_(api), job_(std::move(job)) {
    check(api_.cufftCreate(&handle_), "cufftCreate");
  }
  ~Plan() { api_.cufftDestroy(handle_); }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  /// Makes the plan. Returns false if cuFFT does not take the size.
  bool make() {
    check(api_.cufftSetAutoAllocation(handle_, 0), "cufftSetAutoAllocation");
    std::array<Api::Size, Fourier::kMostAxes> lengths{};
    std::ranges::copy(job_.lengths, lengths.begin());
    // With no extents, cuFFT ignores the strides and distances and takes the arrays as packed.
    Api::Size* extents = job_.interleaved ? lengths.data() : nullptr;
    const Api::Size stride = job_.interleaved ? job_.batch : 1;
    const Result result =
        api_.cufftMakePlanMany64(handle_, job_.lengths.size(), lengths.data(), extents, stride, 1,
                                 extents, stride, 1, type_of(job_), job_.batch, &workspace_bytes_);
    if (result == Result::InvalidSize || result == Result::NotSupported) return false;
    check(result, "cufftMakePlanMany64");
    return true;
  }

  /// A complex plan serves both directions.
  bool serves(const Fourier& job) const {
    return type_of(job) == type_of(job_) && job.lengths == job_.lengths &&
           job.batch == job_.batch && job.interleaved == job_.interleaved;
  }
  std::int64_t workspace_bytes() const { return static_cast<std::int64_t>(workspace_bytes_); }

  void run(int direction, std::uintptr_t stream, std::span<const device::Pointer> buffers) {
    // The stream and the workspace are the plan's state until its kernels have been launched.
    const std::lock_guard lock(mutex_);
    check(api_.cufftSetStream(handle_,
                              stream == kLegacyStream ? nullptr : std::bit_cast<CUstream>(stream)),
          "cufftSetStream");
    if (workspace_bytes_ > 0)
      check(api_.cufftSetWorkArea(handle_, buffers[2].address()), "cufftSetWorkArea");
    void* in = buffers[0].address();
    void* out = buffers[1].address();
    switch (type_of(job_)) {
      case Type::C2C: return check(api_.cufftExecC2C(handle_, in, out, direction), "cufftExecC2C");
      case Type::Z2Z: return check(api_.cufftExecZ2Z(handle_, in, out, direction), "cufftExecZ2Z");
      case Type::R2C: return check(api_.cufftExecR2C(handle_, in, out), "cufftExecR2C");
      case Type::D2Z: return check(api_.cufftExecD2Z(handle_, in, out), "cufftExecD2Z");
      case Type::C2R: return check(api_.cufftExecC2R(handle_, in, out), "cufftExecC2R");
      case Type::Z2D: return check(api_.cufftExecZ2D(handle_, in, out), "cufftExecZ2D");
    }
  }

 private:
  const Api& api_;
  const Fourier job_;
  Handle handle_ = 0;
  std::size_t workspace_bytes_ = 0;
  std::mutex mutex_;
};

Cufft::Cufft(Context& context, int toolkit_major)
    : context_(context), toolkit_major_(toolkit_major) {}

Cufft::~Cufft() = default;

std::optional<device::Routine> Cufft::prepare(const Fourier& job) {
  std::shared_ptr<Plan> plan = find(job);
  if (!plan) {
    // Planning is slow, so it holds no lock. If two threads make one plan, the spare ages out.
    evict(kMostPlans - 1);
    try {
      const device::HoldExit hold;
      context_.load([&] {
        auto fresh = std::make_shared<Plan>(*api_, job);
        if (fresh->make()) plan = std::move(fresh);
      });
      if (!plan) return std::nullopt;
    } catch (const Error&) {
      // Whatever the error says, cuFFT may have lacked the memory that other plans' tables hold.
      evict(0);
      throw;
    }
    const std::lock_guard lock(mutex_);
    plans_.push_front(plan);
  }
  const int direction = job.kind == Kind::Inverse ? kInverse : kForward;
  const bool destroys_input = job.kind == Kind::ToReal;
  return device::Routine{
      [=, this](std::uintptr_t stream, std::span<const device::Pointer> buffers) {
        const auto run = [&] { plan->run(direction, stream, buffers); };
        destroys_input ? run() : context_.retry(device::Caller::Task, run);
      },
      plan->workspace_bytes()};
}

std::shared_ptr<Cufft::Plan> Cufft::find(const Fourier& job) {
  const std::lock_guard lock(mutex_);
  if (!api_) {
    api_ = std::make_unique<const Api>(Api{
        open_toolkit_library({"cufft", "cufft", 1}, toolkit_major_), context_.driver().library});
  }
  const auto found =
      std::ranges::find_if(plans_, [&](const auto& plan) { return plan->serves(job); });
  if (found == plans_.end()) return nullptr;
  plans_.splice(plans_.begin(), plans_, found);
  return plans_.front();
}

void Cufft::evict(std::size_t kept) {
  std::list<std::shared_ptr<Plan>> evicted;
  {
    const std::lock_guard lock(mutex_);
    for (auto end = plans_.end(); end != plans_.begin() && plans_.size() > kept;) {
      const auto last = std::prev(end);
      if (last->use_count() == 1) {
        evicted.splice(evicted.end(), plans_, last);
      } else {
        end = last;
      }
    }
  }
  // Kernels that are in flight may still read the evicted plans' tables.
  if (!evicted.empty()) context_.driver().check(api_->cuCtxSynchronize(), "cuCtxSynchronize");
}

}  // namespace striate::cuda
