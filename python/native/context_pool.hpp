#pragma once

#include <memory>
#include <vector>

#include "bridge.hpp"
#include "runtime/context.hpp"

namespace edgewise::python {

/// A context for each thread that runs an engine at the same time. The GIL guards it.
class ContextPool {
 public:
  ContextPool(std::shared_ptr<const Executable> executable, int threads)
      : executable_(std::move(executable)), threads_(threads) {}
  ContextPool(const ContextPool&) = delete;
  ContextPool& operator=(const ContextPool&) = delete;
  ~ContextPool() { abandon_inherited(); }

  /// Returns the context when it ends.
  class Loan {
   public:
    explicit Loan(ContextPool& pool) : pool_(pool), context_(pool.take()) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { pool_.idle_.push_back(std::move(context_)); }

    Context* operator->() const { return context_.get(); }

   private:
    ContextPool& pool_;
    std::unique_ptr<Context> context_;
  };

 private:
  std::unique_ptr<Context> take() {
    abandon_inherited();
    if (idle_.empty()) {
      idle_.reserve(++made_);  // so that returning one cannot fail
      return std::make_unique<Context>(executable_, threads_);
    }
    std::unique_ptr<Context> context = std::move(idle_.back());
    idle_.pop_back();
    return context;
  }

  /// A fork leaves their workers behind, so they can neither run nor be destroyed.
  void abandon_inherited() {
    if (forks_ == count_forks()) return;
    forks_ = count_forks();
    for (std::unique_ptr<Context>& context : idle_) {
      static_cast<void>(context.release());
    }
    idle_.clear();
  }

  std::shared_ptr<const Executable> executable_;
  int threads_;
  int forks_ = count_forks();
  size_t made_ = 0;
  std::vector<std::unique_ptr<Context>> idle_;
};

}  // namespace edgewise::python
