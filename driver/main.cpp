// Runs the command, and turns whatever stops it into a message and an exit status.
#include <array>
#include <csignal>
#include <cstdio>

#include <fmt/core.h>
#include <unistd.h>

#include "driver/command_line.h"
#include "driver/files.h"
#include "driver/messages.h"
#include "driver/program.h"
#include "ir/text.h"

namespace {

constexpr int kFailure = 1, kWrongUsage = 2, kBug = 70;

int fail(int status, const std::string& message) {
  std::fputs(message.c_str(), stderr);
  return status;
}

constexpr std::string_view kReportIt =
    "\nThis is a bug in stc. Please report it, with the command and its input.\n";

/// LLVM is built without assertions, so some of its failures are crashes.
void reportCrash(int signal) {
  const std::string_view cause = signal == SIGABRT ? "aborted" : "crashed";
  for (const std::string_view part : {std::string_view("stc: internal error: "), cause, kReportIt})
    if (write(STDERR_FILENO, part.data(), part.size()) < 0) break;
  _exit(kBug);
}

void handleSignals() {
  // A closed pipe or a file size limit is then a failed write, which we report and clean up after.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // The handler has a stack of its own, since the crash may be that the other has run out.
  static std::array<char, 1 << 16> memory;
  const stack_t stack = {.ss_sp = memory.data(), .ss_size = memory.size()};
  struct sigaction action = {}, previous = {};
  action.sa_handler = reportCrash;
  action.sa_flags = SA_ONSTACK;
  // A sanitizer has a better report to give.
  if (sigaction(SIGSEGV, nullptr, &previous) == 0 && previous.sa_handler != SIG_DFL) return;
  sigaltstack(&stack, nullptr);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT})
    sigaction(signal, &action, nullptr);
}

int run(std::span<char* const> arguments) {
  stc::SourceFile source;
  try {
    const auto commandLine = stc::parseCommandLine(arguments);
    if (!commandLine) return 0;
    source = stc::readSource(commandLine->options);
    const int status = commandLine->command(source, commandLine->options);
    stc::flushStandardOutput();
    return status;
  } catch (const stc::ParseError& error) {
    stc::Diagnostic diagnostic = error.diagnostics()[0];
    diagnostic.code = "ir";
    stc::print(diagnostic, source);
    return kFailure;
  } catch (const stc::Error& error) {
    stc::report(error.diagnostics(), source);
    return kFailure;
  }
}

}  // namespace

int main(int argc, char** argv) {
  handleSignals();
  try {
    return run({argv + 1, argv + argc});
  } catch (const stc::UsageError& error) {
    stc::print({.message = error.what(), .code = "usage"});
    return kWrongUsage;
  } catch (const std::bad_alloc&) {
    return fail(kFailure, "stc: error: out of memory\n");
  } catch (const std::exception& error) {
    return fail(kBug, fmt::format("stc: internal error: {}{}", error.what(), kReportIt));
  }
}
