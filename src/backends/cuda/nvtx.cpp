#include "backends/cuda/nvtx.h"

#include <cstdint>
#include <cstdlib>
#include <optional>

#include "backends/cuda/toolkit.h"
#include "device/process/threads.h"

namespace striate::cuda {
namespace {

/// `nvtxEventAttributes_v2` of NVIDIA's nvToolsExt.h, with a message of ASCII or UTF-8.
struct Attributes {
  std::uint16_t version = 3;
  std::uint16_t size = sizeof(Attributes);
  std::uint32_t category = 0;
  std::int32_t color_type = 0;
  std::uint32_t color = 0;
  std::int32_t payload_type = 0;
  std::int32_t reserved = 0;
  std::uint64_t payload = 0;
  std::int32_t message_type = 1;
  const char* message = nullptr;
};
static_assert(sizeof(Attributes) == 48);

/// The library loads the tool at its first call, and passes all calls on to it.
struct Api {
  void* library;
  void* (*create_domain)(const char* name) = Symbol{library, "nvtxDomainCreateA"};
  int (*push)(void* domain, const Attributes*) = Symbol{library, "nvtxDomainRangePushEx"};
  int (*pop)(void* domain) = Symbol{library, "nvtxDomainRangePop"};
  void* domain = create_domain("striate");
};

std::optional<Api> load() {
  if (!nvtx_tool_attached()) return std::nullopt;
  // CUDA 12.9 renamed the library.
  void* library =
      device::open_library({"libnvtx3interop.so.1", "libnvToolsExt.so.1"}, toolkit_folders());
  return library != nullptr ? std::optional(Api{library}) : std::nullopt;
}

const std::optional<Api>& api() {
  return device::on_first_use([] { return new std::optional<Api>(load()); });
}

}  // namespace

bool nvtx_tool_attached() noexcept {
  const char* tool = std::getenv("NVTX_INJECTION64_PATH");
  return tool != nullptr && *tool != 0;
}

NvtxRange::NvtxRange(const std::string& message) {
  const Attributes attributes = {.message = message.c_str()};
  if (const std::optional<Api>& nvtx = api()) nvtx->push(nvtx->domain, &attributes);
}

NvtxRange::~NvtxRange() {
  if (const std::optional<Api>& nvtx = api()) nvtx->pop(nvtx->domain);
}

}  // namespace striate::cuda
