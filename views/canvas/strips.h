#pragma once

#include <QRectF>
#include <map>
#include <vector>

namespace grapnel {

// Finds rectangles by area. Graphs are tall and narrow, so it files them by horizontal strip.
class Strips {
 public:
  // An index may be given several rectangles.
  void insert(int index, const QRectF& rect);
  // Sorted, each once.
  std::vector<int> find(const QRectF& area) const;

 private:
  struct Entry {
    int index;
    QRectF rect;
  };

  std::map<std::size_t, std::vector<Entry>> strips_;
};

}  // namespace grapnel
