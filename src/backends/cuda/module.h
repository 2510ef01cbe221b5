#pragma once

#include <span>
#include <string>

#include "backends/cuda/context.h"
#include "device/backend.h"

namespace striate::cuda {

/// A kernel that is loaded on one device. It owns the driver's module, and unloads it when
/// destroyed.
class Module : public device::Executable {
 public:
  ~Module() override;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  Usage usage() const override;

 protected:
  /// `image` is a cubin, or PTX with its terminating zero.
  Module(Context& context, const std::string& image, const std::string& symbol);
  /// Needs the context to be current.
  int attribute(FunctionAttribute which) const;

  Context& context_;
  CUfunction function_ = nullptr;

 private:
  CUmodule module_ = nullptr;
};

/// A kernel whose CUDA C was printed from the IR.
class PrintedModule final : public Module {
 public:
  PrintedModule(Context& context, const ir::Kernel& kernel, const std::string& image);

  Usage usage() const override;
  /// `parameters` points to each value.
  void launch(CUstream stream, std::int64_t groups, std::span<void*> parameters) const;

 private:
  int group_size_;
  std::size_t parameter_count_;
  bool has_grid_barrier_;
};

/// A kernel from a user's source text.
class SourceModule final : public Module {
 public:
  /// `name` is the kernel's name in error messages.
  SourceModule(Context& context, const std::string& image, const std::string& symbol,
               std::string name);

  void check(std::span<const device::Parameter> parameters) const override;
  void launch(CUstream stream, const device::Grid& grid, std::span<void*> parameters) const;

 private:
  std::string name_;
  int max_dynamic_bytes_;
  /// The bytes in each parameter, or null if the driver is too old to tell.
  std::optional<std::vector<int>> parameter_sizes_;
};

}  // namespace striate::cuda
