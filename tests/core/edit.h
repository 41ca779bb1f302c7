// One change to a valid text, which gets it refused.
#pragma once

#include <string>

namespace gangfit::test {

struct Edit {
  std::string from;
  std::string to;
  std::string cause;  // a part of the refusal

  [[nodiscard]] std::string Of(std::string text) const {
    return text.replace(text.find(from), from.size(), to);
  }
};

}  // namespace gangfit::test
