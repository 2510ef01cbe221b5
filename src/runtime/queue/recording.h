#pragma once

#include <memory>
#include <span>

#include "fusion/tape.h"
#include "runtime/memory/storage.h"
#include "striate/array.h"

namespace striate::runtime {

/// The most nodes on a tape.
inline constexpr std::size_t kTapeLength = 256;

/// An input of an operation that is being recorded.
struct Source {
  fusion::Input::Kind kind = fusion::Input::Kind::None;
  /// The dtype that the input is cast to before use.
  DType type = DType::Bool;
  const Array* array = nullptr;
  fusion::TypedConstant constant = {};

  static Source of_integer(std::int64_t value);
};

/// What a node is recorded from. A Call has a function.
struct Operation {
  const fusion::Node& node;
  std::span<const Source> sources;
  const Array& output;
  const fusion::FunctionRef* function = nullptr;
};

/// A tape, and the storages that its numbers stand for. The device's lock guards it.
struct Recording {
  fusion::Tape tape;
  std::vector<std::shared_ptr<Storage>> storages;
  /// How a node relates to its output, which decides what happens if the node fails.
  enum class Role : std::uint8_t {
    Result,   // the node's library call made the array
    Store,    // the array existed before
    Renewal,  // a store of all of an array that had failed, or might have
  };
  /// For each node.
  std::array<Role, kTapeLength> roles = {};

  /// Fills in the node's inputs and output, and a Call's function.
  void append(fusion::Node node, std::span<const Source> sources, const Array& output,
              const fusion::FunctionRef* function);
  /// Moves the nodes from `first` on to a new recording.
  Recording split(int first);
  void clear();

  /// The storage's number, or -1.
  int find(const Storage& storage) const;
  Storage& storage_of(int view) const { return *storages[tape.views[view].storage]; }
  bool writes(const Storage& storage) const;
  /// The arrays whose handles are gone, and whose memory only the tape keeps in use.
  struct Dropped {
    int count = 0;
    std::int64_t bytes = 0;
  };
  Dropped dropped() const;
  /// Notes on the tape which storages have memory, and which are still held elsewhere.
  void update_facts();

 private:
  int add_storage(const std::shared_ptr<Storage>& storage);
  void keep_storages(std::size_t count);
  int add_view(const Array& array);
  void add_node(const fusion::Node& node, Role role);
  int add_constant(const fusion::TypedConstant& constant);
};

}  // namespace striate::runtime
