#pragma once

#include <memory>
#include <utility>

namespace striate {

/// An allocator of single objects, in which each thread keeps freed memory for reuse. A tape frees
/// hundreds of objects at once, and `malloc` is quick for only a few.
template <class T>
class Recycler {
 public:
  using value_type = T;

  Recycler() = default;
  template <class Other>
  explicit Recycler(const Recycler<Other>& /*other*/) {}
  friend bool operator==(const Recycler&, const Recycler&) = default;

  T* allocate(std::size_t count) {
    Shelf& shelf = shelf_;
    if (count > 1 || shelf.top == nullptr) return allocate_fresh(count);
    ++shelf.room;
    return reinterpret_cast<T*>(std::exchange(shelf.top, shelf.top->next));
  }

  void deallocate(T* object, std::size_t count) {
    Shelf& shelf = shelf_;
    if (count > 1 || shelf.room == 0) return std::allocator<T>().deallocate(object, count);
    --shelf.room;
    shelf.top = std::construct_at(reinterpret_cast<Spare*>(object), Spare{shelf.top});
  }

 private:
  struct Spare {
    Spare* next;
  };
  /// A thread's free list. It accepts nothing before the thread's first allocation, nor once the
  /// thread is ending.
  struct Shelf {
    Spare* top = nullptr;
    int room = 0;
    bool opened = false;
  };
  struct Opening {
    Opening() { shelf_ = {.room = kCapacity, .opened = true}; }
    ~Opening() {
      while (shelf_.top != nullptr) std::allocator<T>().deallocate(Recycler().allocate(1), 1);
      shelf_.room = 0;
    }
  };
#ifdef __SANITIZE_ADDRESS__
  static constexpr int kCapacity = 0;
#else
  static constexpr int kCapacity = 512;
#endif

  static T* allocate_fresh(std::size_t count) {
    if (!shelf_.opened) thread_local const Opening opening;
    return std::allocator<T>().allocate(count);
  }

  static inline thread_local constinit Shelf shelf_{nullptr, 0, false};
};

}  // namespace striate
