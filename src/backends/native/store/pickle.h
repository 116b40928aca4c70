#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace offramp {

/// Python's pickle format, read as plain data. What Python would call or construct stays a description of
/// that call, so nothing in a file is ever run.
class Pickle {
 public:
  struct Node {
    enum class Kind {
      other,
      integer,
      text,
      sequence,    ///< A tuple, list or set.
      dictionary,  ///< `items` has keys and values in turn.
      name,        ///< "module.function"
      call,  ///< Of `callee` on `arguments`. `items` has the keys and values that were set on the result.
      reference,  ///< To data outside the pickle, which `arguments` describes.
    };
    Kind kind = Kind::other;
    int64_t integer = 0;
    std::string text{};
    std::vector<const Node*> items{};
    const Node* callee = nullptr;
    const Node* arguments = nullptr;
  };

  /// Reads one pickle from the front of `bytes`, and removes it from them. Throws `ModelError`.
  Pickle(std::string_view& bytes, std::string origin);

  const Node& root() const { return *stack_.back(); }
  std::vector<const Node*> references() const;

 private:
  void execute(uint8_t opcode);
  std::string_view take(uint64_t count);
  std::string_view take_line();
  uint64_t take_number(int bytes);
  Node* push(Node node);
  Node* pop();
  Node* top();
  std::vector<const Node*> pop_count(size_t count);
  std::vector<const Node*> pop_to_mark();
  void extend(const std::vector<const Node*>& items);
  [[noreturn]] void refuse(const std::string& cause) const;

  std::string_view rest_;
  std::string origin_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<Node*> stack_, memo_;
  std::vector<size_t> marks_;
};

}  // namespace offramp
