#include "track/assignment.h"

#include <algorithm>
#include <limits>

namespace offramp {

// The Hungarian method: each row in turn is placed along the cheapest chain of reassignments,
// found by Dijkstra's search over costs that the row and column prices keep non-negative.
std::vector<int> best_assignment(const Eigen::MatrixXf& gain) {
  const int rows = static_cast<int>(gain.rows());
  const int columns = static_cast<int>(std::max(gain.rows(), gain.cols()));
  const auto cost = [&](int row, int column) {
    return column < gain.cols() ? -double{gain(row, column)} : 0;
  };
  std::vector<double> row_price(rows);
  std::vector<double> column_price(columns);
  std::vector<int> column_of(rows, -1);
  std::vector<int> row_of(columns, -1);

  for (int start = 0; start < rows; ++start) {
    std::vector<double> distance(columns, std::numeric_limits<double>::infinity());
    std::vector<int> reached_from(columns, -1);
    std::vector<bool> settled(columns);
    double travelled = 0;
    int nearest = -1;
    for (int row = start; row != -1; row = row_of[nearest]) {
      nearest = -1;
      for (int column = 0; column < columns; ++column) {
        if (settled[column]) continue;
        const double through = travelled + cost(row, column) - row_price[row] - column_price[column];
        if (through < distance[column]) {
          distance[column] = through;
          reached_from[column] = row;
        }
        // A free column ends the search, so it wins a tie. Rows that gain nothing tie everywhere.
        if (nearest == -1 || distance[column] < distance[nearest] ||
            (distance[column] == distance[nearest] && row_of[column] == -1))
          nearest = column;
      }
      settled[nearest] = true;
      travelled = distance[nearest];
    }
    row_price[start] += travelled;
    for (int column = 0; column < columns; ++column) {
      if (!settled[column] || row_of[column] == -1) continue;
      row_price[row_of[column]] += travelled - distance[column];
      column_price[column] -= travelled - distance[column];
    }
    for (int column = nearest; column != -1;) {
      const int row = row_of[column] = reached_from[column];
      std::swap(column_of[row], column);
    }
  }
  for (int row = 0; row < rows; ++row) {
    if (cost(row, column_of[row]) == 0) column_of[row] = -1;
  }
  return column_of;
}

}  // namespace offramp
