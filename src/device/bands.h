#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "device/backend.h"

namespace striate::device {

/// Orders the groups of consecutive launches so that each part of memory is finished with while it
/// is in cache. A later launch trails an earlier one by as much as their footprints demand, so any
/// two groups that conflict keep their order, and the results keep their bits.
///
/// Threads take the *chunks* between *seams*. No chunk needs another, or a seam. Each seam needs
/// only the chunks, so all seams can run side by side after those.
class Bands {
 public:
  /// A group's number for each of the first few launches.
  using Groups = std::vector<std::int64_t>;
  /// The groups that need work on both sides of a place, from `begin` up to `end`.
  struct Seam {
    Groups begin;
    Groups end;
  };
  using Visit = std::function<void(std::size_t launch, std::int64_t first, std::int64_t end)>;

  /// Every launch must have a footprint.
  explicit Bands(std::span<const KernelLaunch> launches);

  /// `position` is a fraction of the way through the arrays. The seams at 0 and 1 are empty.
  Seam seam(double position) const;
  /// Seams widen from launch to launch. This gives how many launches there are before two meet.
  static std::size_t launches_apart(std::span<const Seam> seams);
  /// Visits the groups from `next` up to `end`, in an order that is safe if the groups outside
  /// those ranges that they need have run. The work begins at about `position`.
  void walk(Groups next, const Groups& end, double position, const Visit& visit) const;

 private:
  /// Accesses of one launch, by address. Regions are the runs of memory that the launches use.
  struct Use {
    int region;
    bool writes;
    std::int64_t low;
    std::int64_t high;
    std::int64_t step;
  };
  struct Member {
    const Footprint* footprint;
    std::int64_t groups;
    /// The first is in the largest region, and says where the launch is.
    std::vector<Use> uses;

    /// How many groups from the start stay below an address, and how many go below it.
    std::int64_t groups_within(const Use& use, std::int64_t address) const;
    std::int64_t groups_entering(const Use& use, std::int64_t address) const;
  };
  struct Region {
    std::int64_t low;
    std::int64_t high;
  };
  /// For each region, how far the unfinished reads and writes of earlier launches reach.
  struct Frontier {
    std::int64_t any;
    std::int64_t written;
  };

  std::int64_t groups_before(const Member& member, double position) const;
  /// Moves each of `next` as far towards `position` and `end` as earlier launches allow.
  void advance(Groups& next, const Groups& end, double position, std::vector<Frontier>& frontiers,
               const Visit& visit) const;

  std::vector<Member> members_;
  std::vector<Region> regions_;
  /// The step of the position.
  double band_ = 1;
};

}  // namespace striate::device
