#include "backends/native/store/pickle.h"

#include <cstring>

#include "offramp/error.h"

namespace offramp {
namespace {

using Kind = Pickle::Node::Kind;

constexpr size_t kMostSteps = 2'000'000;  // A ResNet-101 with its optimiser's state takes under 100,000.

/// The opcodes of protocols 2 to 5, with the names that Python's pickletools gives them.
enum Opcode : uint8_t {
  MARK = '(',
  STOP = '.',
  POP = '0',
  POP_MARK = '1',
  BINFLOAT = 'G',
  BININT = 'J',
  BININT1 = 'K',
  BININT2 = 'M',
  NONE = 'N',
  BINPERSID = 'Q',
  REDUCE = 'R',
  BINSTRING = 'T',
  SHORT_BINSTRING = 'U',
  BINUNICODE = 'X',
  BINBYTES = 'B',
  SHORT_BINBYTES = 'C',
  APPEND = 'a',
  BUILD = 'b',
  GLOBAL = 'c',
  APPENDS = 'e',
  BINGET = 'h',
  LONG_BINGET = 'j',
  BINPUT = 'q',
  LONG_BINPUT = 'r',
  SETITEM = 's',
  TUPLE = 't',
  SETITEMS = 'u',
  EMPTY_TUPLE = ')',
  EMPTY_LIST = ']',
  EMPTY_DICT = '}',
  PROTO = 0x80,
  NEWOBJ = 0x81,
  TUPLE1 = 0x85,
  TUPLE2 = 0x86,
  TUPLE3 = 0x87,
  NEWTRUE = 0x88,
  NEWFALSE = 0x89,
  LONG1 = 0x8A,
  SHORT_BINUNICODE = 0x8C,
  EMPTY_SET = 0x8F,
  ADDITEMS = 0x90,
  FROZENSET = 0x91,
  STACK_GLOBAL = 0x93,
  MEMOIZE = 0x94,
  FRAME = 0x95,
  BYTEARRAY8 = 0x96,
};

Pickle::Node integer(int64_t value) { return {.kind = Kind::integer, .integer = value}; }
Pickle::Node text(std::string_view value, Kind kind = Kind::text) {
  return {.kind = kind, .text = std::string(value)};
}
Pickle::Node sequence(std::vector<const Pickle::Node*> items) {
  return {.kind = Kind::sequence, .items = std::move(items)};
}

}  // namespace

Pickle::Pickle(std::string_view& bytes, std::string origin) : rest_(bytes), origin_(std::move(origin)) {
  size_t steps = 0;
  for (uint8_t opcode = take_number(1); opcode != STOP; opcode = take_number(1)) {
    if (++steps > kMostSteps) refuse(concat("it holds more than ", kMostSteps, " objects"));
    execute(opcode);
  }
  top();
  bytes = rest_;
}

void Pickle::execute(uint8_t opcode) {
  constexpr size_t kLongestName = 1000;
  switch (opcode) {
    case PROTO:
      take(1);
      break;
    case FRAME:
      take(8);
      break;
    case MARK:
      marks_.push_back(stack_.size());
      break;
    case POP:
      pop();
      break;
    case POP_MARK:
      pop_to_mark();
      break;
    case BUILD:
      pop();
      break;  // An object's attributes, which hold no weights that we read.
    case NONE:
    case NEWTRUE:
    case NEWFALSE:
      push({});
      break;
    case BINFLOAT:
      take(8);
      push({});
      break;
    case BININT:
      push(integer(static_cast<int32_t>(take_number(4))));
      break;
    case BININT1:
      push(integer(static_cast<int64_t>(take_number(1))));
      break;
    case BININT2:
      push(integer(static_cast<int64_t>(take_number(2))));
      break;
    case LONG1: {
      const std::string_view digits = take(take_number(1));
      int64_t value = !digits.empty() && (digits.back() & 0x80) != 0 ? -1 : 0;
      digits.copy(reinterpret_cast<char*>(&value), sizeof value);
      push(digits.size() <= sizeof value ? integer(value) : Node{});
      break;
    }
    case SHORT_BINSTRING:
    case SHORT_BINBYTES:
    case SHORT_BINUNICODE:
      push(text(take(take_number(1))));
      break;
    case BINSTRING:
    case BINBYTES:
    case BINUNICODE:
      push(text(take(take_number(4))));
      break;
    case BYTEARRAY8:
      take(take_number(8));
      push({});
      break;
    case EMPTY_TUPLE:
    case EMPTY_LIST:
    case EMPTY_SET:
      push(sequence({}));
      break;
    case EMPTY_DICT:
      push({.kind = Kind::dictionary});
      break;
    case TUPLE1:
    case TUPLE2:
    case TUPLE3:
      push(sequence(pop_count(opcode - TUPLE1 + 1)));
      break;
    case TUPLE:
    case FROZENSET:
      push(sequence(pop_to_mark()));
      break;
    case APPEND:
      extend(pop_count(1));
      break;
    case SETITEM:
      extend(pop_count(2));
      break;
    case APPENDS:
    case SETITEMS:
    case ADDITEMS:
      extend(pop_to_mark());
      break;
    case GLOBAL: {
      const std::string_view module = take_line();
      push(text(concat(module, ".", take_line()), Kind::name));
      break;
    }
    case STACK_GLOBAL: {
      const std::vector<const Node*> parts = pop_count(2);
      if (parts[0]->text.size() + parts[1]->text.size() > kLongestName) refuse("a name is too long");
      push(text(parts[0]->text + "." + parts[1]->text, Kind::name));
      break;
    }
    case REDUCE:
    case NEWOBJ: {
      const std::vector<const Node*> parts = pop_count(2);
      push({.kind = Kind::call, .callee = parts[0], .arguments = parts[1]});
      break;
    }
    case BINPERSID:
      push({.kind = Kind::reference, .arguments = pop()});
      break;
    case BINPUT:
    case LONG_BINPUT:
    case MEMOIZE: {
      const uint64_t slot = opcode == MEMOIZE ? memo_.size() : take_number(opcode == BINPUT ? 1 : 4);
      if (slot > kMostSteps) refuse("a label is out of range");
      memo_.resize(std::max<size_t>(memo_.size(), slot + 1));
      memo_[slot] = top();
      break;
    }
    case BINGET:
    case LONG_BINGET: {
      const uint64_t slot = take_number(opcode == BINGET ? 1 : 4);
      if (slot >= memo_.size() || memo_[slot] == nullptr)
        refuse("it refers to an object that it has not made");
      stack_.push_back(memo_[slot]);
      break;
    }
    default:
      refuse(concat("it uses the pickle opcode ", int{opcode}));
  }
}

std::vector<const Pickle::Node*> Pickle::references() const {
  std::vector<const Node*> found;
  for (const auto& node : nodes_) {
    if (node->kind == Kind::reference) found.push_back(node.get());
  }
  return found;
}

std::string_view Pickle::take(uint64_t count) {
  if (count > rest_.size()) refuse("it is cut off");
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::string_view Pickle::take_line() {
  const std::string_view line = take(rest_.find('\n'));
  take(1);
  return line;
}

uint64_t Pickle::take_number(int bytes) {
  uint64_t value = 0;
  std::memcpy(&value, take(bytes).data(), bytes);
  return value;
}

Pickle::Node* Pickle::push(Node node) {
  return stack_.emplace_back(nodes_.emplace_back(std::make_unique<Node>(std::move(node))).get());
}

Pickle::Node* Pickle::top() {
  if (stack_.empty()) refuse("an object is missing");
  return stack_.back();
}

Pickle::Node* Pickle::pop() {
  Node* node = top();
  stack_.pop_back();
  return node;
}

std::vector<const Pickle::Node*> Pickle::pop_count(size_t count) {
  if (count > stack_.size()) refuse("an object is missing");
  std::vector<const Node*> items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
  stack_.resize(stack_.size() - count);
  return items;
}

std::vector<const Pickle::Node*> Pickle::pop_to_mark() {
  if (marks_.empty()) refuse("a mark is missing");
  const size_t mark = marks_.back();
  marks_.pop_back();
  return pop_count(stack_.size() - mark);
}

void Pickle::extend(const std::vector<const Node*>& items) {
  top()->items.insert(top()->items.end(), items.begin(), items.end());
}

void Pickle::refuse(const std::string& cause) const {
  throw ModelError(origin_, " is not a readable PyTorch checkpoint: ", cause);
}

}  // namespace offramp
