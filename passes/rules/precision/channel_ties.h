// Which channels of which layers must be scaled alike, and which cannot be scaled at all.
#pragma once

#include "passes/rules/precision/calibration.h"
#include "passes/rules/precision/ranges.h"

namespace grapnel::precision {

// Numbers that can be joined into classes.
class Classes {
 public:
  int add();
  int of(int number);
  // The lower number names the class.
  void join(int a, int b);

 private:
  std::vector<int> parents_;
};

// Each channel of each layer's result is a variable: a factor that it could be multiplied by.
struct ChannelTies {
  // Of what is 0 whatever the factors are, and of what must stay as it is.
  static constexpr int kAny = 0;
  static constexpr int kFixed = 1;

  // By layer: the variable of each channel that it makes, and of each that it reads.
  std::map<NodeId, std::vector<int>> made;
  std::map<NodeId, std::vector<int>> read;
  // By the layer whose result only goes into it.
  std::map<NodeId, Gate> gates;
  // The variables that each tensor carries.
  std::map<Port, std::set<int>> carried;

  bool canScale(Port tensor) const {
    const auto found = carried.find(tensor);
    return found != carried.end() && found->second.upper_bound(kFixed) != found->second.end();
  }
};

ChannelTies tieChannels(const Context& context, const std::vector<Layer>& layers,
                        const NamedFeeds& sample);

}  // namespace grapnel::precision
