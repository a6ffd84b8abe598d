// Collects the errors of one run, so that the user sees them all at once and each only once.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/diagnostics.h"
#include "ir/wording.h"

namespace stc::frontend {

/// Unwinds from work that depends on something whose fault has been reported already.
class AlreadyReported : public std::exception {};

/// Unwinds the whole frontend: the program is past a limit, or has too many errors.
class Abandoned : public std::exception {};

class Reporter {
 public:
  /// What the errors from now on are of.
  std::string_view code;

  /// An error, followed by its notes. Throws Abandoned once there are too many.
  void report(std::vector<Diagnostic> group);
  void error(Location location, std::string message, std::string fix = {});
  /// Reports `what` as being defined for the second time.
  void duplicate(std::string_view what, std::string_view name, Location second, Location first);
  [[noreturn]] void abandon(Location location, std::string message, std::string fix = {},
                            std::string_view cause = "limit");

  bool hasErrors() const { return !groups_.empty(); }
  /// Everything reported, file by file in the order of the source.
  Error all() const;

 private:
  std::vector<std::vector<Diagnostic>> groups_;
  bool overflowed_ = false;
};

}  // namespace stc::frontend
