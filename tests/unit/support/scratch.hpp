#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/function_ref.hpp"

namespace edgewise {

/// A folder that lasts for one test.
class Scratch {
 public:
  Scratch() {
    if (::mkdtemp(root_.data()) == nullptr) fail_internal("cannot make the folder '{}'", root_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(root_); }

  std::string path(const std::string& name = "") const { return root_ + "/" + name; }

  std::string write(const std::string& name, std::string_view contents) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    write_file(path(name), contents);
    return path(name);
  }

 private:
  std::string root_ = ::testing::TempDir() + "edgewise-XXXXXX";
};

inline void expect_refusal(FunctionRef<void()> work, std::initializer_list<std::string_view> phrases) {
  try {
    work();
    ADD_FAILURE() << "no error; expected one with: " << *phrases.begin();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    EXPECT_NE(error.kind(), ErrorKind::kInternal) << message;
    for (const std::string_view phrase : phrases) {
      EXPECT_NE(message.find(phrase), std::string_view::npos) << "'" << phrase << "' is not in: " << message;
    }
  }
}

}  // namespace edgewise
