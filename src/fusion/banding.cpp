#include "fusion/banding.h"

#include "device/bands.h"

namespace striate::fusion {
namespace {

constexpr std::ptrdiff_t kMostLaunches = 64;
/// The *window* is the memory between the first launch of a run and the last. It should fit in a
/// core's own cache, but to spare the first few trips to memory a shared cache will do.
constexpr double kOwnCacheBytes = 1 << 20;
constexpr double kSharedCacheBytes = 8 << 20;
constexpr int kFewTrips = 8;
/// Seams run on fewer threads than chunks do, so they must be narrow.
constexpr double kWidestSeam = 1.0 / 8;

bool is_large(const Launch& launch) { return launch.bytes >= kLeastBandedBytes; }

class Chooser {
 public:
  Chooser(const Plan& plan, const Tape& tape) : plan_(plan), tape_(tape) {}

  /// How many launches from the start of these should run together. Less than 2 means none.
  std::size_t run_length(std::span<const Launch> launches) const {
    std::vector<std::vector<device::Pointer>> buffers;
    std::vector<device::KernelLaunch> bound;
    for (const Launch& launch : launches) {
      if (!launch.footprint) break;
      for (auto& pointers = buffers.emplace_back(); const Binding& binding : launch.buffers)
        pointers.push_back(address_of(binding));
      bound.push_back(
          {nullptr, launch.footprint->groups(), buffers.back(), {}, &*launch.footprint});
    }
    const device::Bands::Seam seam = device::Bands(bound).seam(0.5);

    std::size_t length = 0;
    int trips = 0;
    bool reuses = false;
    for (std::size_t id = 0; id < bound.size(); ++id) {
      if (!is_large(launches[id])) continue;
      const double width = static_cast<double>(seam.end[id] - seam.begin[id]) /
                           static_cast<double>(bound[id].groups);
      const double window = width / 2 * static_cast<double>(launches[id].bytes);
      if (width > kWidestSeam ||
          window > (++trips > kFewTrips ? kOwnCacheBytes : kSharedCacheBytes))
        break;
      for (const Launch& earlier : launches.first(id)) {
        for (const Binding& binding : launches[id].buffers)
          reuses |= is_large(earlier) && uses(earlier, binding);
      }
      length = id + 1;
    }
    return reuses ? length : 0;
  }

  void prepare(std::span<Launch> run) const {
    run.back().ends_bands = true;
    for (Launch& launch : run) {
      launch.in_bands = true;
      launch.sizes[launch.spec.schedule.grain.word] = launch.footprint->grain;
      launch.groups = launch.footprint->groups();
      for (std::size_t i = 0; i < std::min<std::size_t>(launch.buffers.size(), 32); ++i) {
        const auto shares = [&](const Launch& other) {
          return &other != &launch && is_large(other) && uses(other, launch.buffers[i]);
        };
        if (std::ranges::any_of(run, shares)) launch.spec.schedule.streamed &= ~(1U << i);
      }
    }
  }

 private:
  /// Storages that share a block have the same number.
  std::int64_t block_of(const Binding& binding) const {
    const int home = plan_.homes[binding.storage];
    return home >= 0 ? home : std::ssize(plan_.blocks) + binding.storage;
  }

  device::Pointer address_of(const Binding& binding) const {
    constexpr int kBlockBits = 48;
    return {nullptr, (block_of(binding) << kBlockBits) + binding.offset +
                         (binding.anchor >= 0 ? tape_.views[binding.anchor].offset : 0)};
  }

  bool uses(const Launch& launch, const Binding& binding) const {
    return std::ranges::any_of(
        launch.buffers, [&](const Binding& other) { return block_of(other) == block_of(binding); });
  }

  const Plan& plan_;
  const Tape& tape_;
};

}  // namespace

void choose_bands(Plan& plan, const Tape& tape) {
  const Chooser chooser(plan, tape);
  for (std::span rest(plan.launches); !rest.empty();) {
    const std::size_t length =
        is_large(rest.front())
            ? chooser.run_length(rest.first(std::min(std::ssize(rest), kMostLaunches)))
            : 0;
    if (length > 1) chooser.prepare(rest.first(length));
    rest = rest.subspan(std::max<std::size_t>(length, 1));
  }
}

}  // namespace striate::fusion
