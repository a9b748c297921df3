#include "flow/no_return.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "isa/control.h"

namespace portent {
namespace {

constexpr uint64_t kMaxDeadEndBytes = 1024;

// Sorted, and without leading underscores.
constexpr std::string_view kNoReturnNames[] = {"CxxThrowException",
                                               "Unwind_Resume",
                                               "ZSt9terminatev",
                                               "abort",
                                               "assert_fail",
                                               "assert_perror_fail",
                                               "assert_rtn",
                                               "chk_fail",
                                               "clang_call_terminate",
                                               "cxa_bad_cast",
                                               "cxa_bad_typeid",
                                               "cxa_call_unexpected",
                                               "cxa_pure_virtual",
                                               "cxa_rethrow",
                                               "cxa_throw",
                                               "cxa_throw_bad_array_new_length",
                                               "exit",
                                               "fortify_fail",
                                               "gfortran_abort",
                                               "gfortran_error_stop_numeric",
                                               "gfortran_error_stop_string",
                                               "gfortran_exit_i4",
                                               "gfortran_exit_i8",
                                               "gfortran_os_error",
                                               "gfortran_os_error_at",
                                               "gfortran_runtime_error",
                                               "gfortran_runtime_error_at",
                                               "gfortran_stop_numeric",
                                               "gfortran_stop_string",
                                               "libc_fatal",
                                               "libc_start_main",
                                               "longjmp",
                                               "longjmp_chk",
                                               "pthread_exit",
                                               "quick_exit",
                                               "siglongjmp",
                                               "stack_chk_fail"};
static_assert(std::ranges::is_sorted(kNoReturnNames));

// Programs also give these names to functions of their own.
constexpr std::string_view kCommonNoReturnNames[] = {"Exit", "err", "errx", "verr", "verrx"};

// The starts of paths in Rust's standard library: as they read, and as both manglings spell them.
constexpr std::pair<std::string_view, std::string_view> kRustNoReturnPaths[] = {
    {"alloc::alloc::handle_alloc_error", "5alloc5alloc18handle_alloc_error"},
    {"alloc::raw_vec::capacity_overflow", "5alloc7raw_vec17capacity_overflow"},
    {"alloc::raw_vec::handle_error", "5alloc7raw_vec12handle_error"},
    {"core::option::expect_failed", "4core6option13expect_failed"},
    {"core::option::unwrap_failed", "4core6option13unwrap_failed"},
    {"core::panicking::", "4core9panicking"},
    {"core::result::unwrap_failed", "4core6result13unwrap_failed"},
    {"core::slice::index::slice_end_index_len_fail", "4core5slice5index24slice_end_index_len_fail"},
    {"core::slice::index::slice_index_fail", "4core5slice5index16slice_index_fail"},
    {"core::slice::index::slice_index_order_fail", "4core5slice5index22slice_index_order_fail"},
    {"core::slice::index::slice_start_index_len_fail",
     "4core5slice5index26slice_start_index_len_fail"},
    {"core::str::slice_error_fail", "4core3str16slice_error_fail"}};

bool is_rust_no_return(std::string_view name) {
  // The newer mangling puts a hash before the crate's name.
  const size_t path = name.starts_with("ZN") ? 2 : name.starts_with('R') ? name.find('_') + 1 : 0;
  return std::ranges::any_of(kRustNoReturnPaths, [&](const auto& spellings) {
    return name.substr(path).starts_with(path == 0 ? spellings.first : spellings.second);
  });
}

bool is_fatal_sanitizer_report(std::string_view name) {
  if (name.starts_with("asan_report_"))
    return !name.ends_with("_noabort") && name != "asan_report_present";
  if (name.starts_with("msan_warning")) return name.ends_with("_noreturn");
  // A miss in the cache of types is reported only if the type is wrong.
  return name.starts_with("ubsan_handle_") && !name.starts_with("ubsan_handle_dynamic_type") &&
         (name.ends_with("_abort") || name.ends_with("_unreachable") ||
          name.ends_with("_missing_return"));
}

std::optional<uint64_t> called_slot(const Instruction& call) {
  if (call.flow == Flow::IndirectCall && call.target != 0) return call.target;
  if (!call.memory || call.memory->base || call.memory->index) return std::nullopt;
  return call.memory->displacement;
}

// Rust, and C with -fno-plt, call through the global offset table even within a module.
std::optional<uint64_t> called_address(const Image& image, const Instruction& call) {
  if (call.flow == Flow::Call) return call.target;
  const std::optional<uint64_t> slot = called_slot(call);
  if (!slot || !image.is_slot(*slot)) return std::nullopt;
  const auto relocated = image.slot_targets.find(*slot);
  const auto address = relocated != image.slot_targets.end()
                           ? relocated->second
                           : image.read_integer(*slot, sizeof(uint64_t));
  return address == 0 ? std::nullopt : address;
}

std::string_view bare_callee_name(const Image& image, const Instruction& call) {
  std::string_view name = callee_symbol(image, call);
  name = name.substr(0, name.find('@'));
  return name.substr(std::min(name.size(), name.find_first_not_of('_')));
}

// As Compiler Explorer and objdump -C show them.
bool is_demangled_no_return(std::string_view name) {
  name = name.substr(0, name.find_first_of("(<["));
  return name == "std::terminate" ||
         (name.starts_with("std::") && name.find("::__throw_") != std::string_view::npos);
}

// A function that never returns almost always ends with a call, a trap or a jump back to one.
bool ends_abruptly(const Image& image, AddressRange range, DecodeFunction decode) {
  for (const uint64_t length : {6, 5, 4, 2}) {
    if (length > range.size() || (image.isa == Isa::AArch64) != (length == 4)) continue;
    const uint64_t address = range.end - length;
    const auto last = decode(image.isa, image.bytes({address, range.end}), address);
    if (!last || last->length != length) continue;
    const bool jumps_back = last->flow == Flow::Jump && range.contains(last->target);
    if (last->is_call() || last->flow == Flow::Trap || jumps_back) return true;
  }
  return false;
}

}  // namespace

std::string_view callee_symbol(const Image& image, const Instruction& call) {
  const std::optional<uint64_t> slot = called_slot(call);
  if (slot && !image.symbol_at(*slot).empty()) return image.symbol_at(*slot);
  const std::optional<uint64_t> address = called_address(image, call);
  return address ? image.symbol_at(*address) : "";
}

bool calls_known_no_return(const Image& image, const Instruction& call) {
  const std::string_view name = bare_callee_name(image, call);
  // std::__throw_length_error and its like.
  if (name.starts_with("ZSt") || name.starts_with("ZNSt")) {
    const std::string_view head = name.substr(0, 20);
    if (head.find("__throw_") != std::string_view::npos) return true;
  }
  return is_rust_no_return(name) || is_fatal_sanitizer_report(name) ||
         is_demangled_no_return(name) || std::ranges::binary_search(kNoReturnNames, name);
}

bool may_call_no_return(const Image& image, const Instruction& call) {
  const std::string_view name = bare_callee_name(image, call);
  if (std::ranges::count(kCommonNoReturnNames, name) == 0) return false;
  const Function* callee = call.flow == Flow::Call ? image.function_at(call.target) : nullptr;
  // In a static program, glibc's is the same function as _exit.
  const auto aliases = std::ranges::equal_range(image.symbols, call.target, {}, &Symbol::address);
  if (std::ranges::count(aliases, "_exit", &Symbol::name) > 0) return true;
  return !callee || callee->symbol.empty() || callee->symbol.ends_with("@plt");
}

bool calls_dead_end(const Image& image, const Instruction& call, DecodeFunction decode) {
  std::optional<uint64_t> target = called_address(image, call);
  if (const auto stub = image.slot_targets.find(target.value_or(0));
      stub != image.slot_targets.end())
    target = stub->second;
  const Function* callee = target ? image.function_at(*target) : nullptr;
  if (!callee || callee->range.begin != target || callee->range.size() > kMaxDeadEndBytes ||
      !ends_abruptly(image, callee->range, decode)) {
    return false;
  }
  for (uint64_t address = callee->range.begin; address < callee->range.end;) {
    const auto next = decode(image.isa, image.bytes({address, callee->range.end}), address);
    if (!next || next->flow == Flow::Return || next->flow == Flow::IndirectJump) return false;
    if (is_direct_branch(*next) && !callee->range.contains(next->target)) return false;
    address = next->end();
  }
  return true;
}

}  // namespace portent
