#include "advise/callees.h"

#include <algorithm>
#include <utility>

#include "backend/name_pattern.h"

namespace portent {
namespace {

std::string_view without_version(std::string_view name) { return name.substr(0, name.find('@')); }

}  // namespace

CalleeKind kind_of_callee(std::string_view name) {
  constexpr std::pair<CalleeKind, std::string_view> kNames[] = {
      {CalleeKind::SetsErrno, "sqrt sqrtf sqrtl lrint lrintf llrint llrintf"},
      {CalleeKind::MissingInstruction,
       "__popcount* __parity* __extendhfsf2 __truncsfhf2 fma fmaf floor floorf ceil ceilf trunc "
       "truncf rint rintf nearbyint nearbyintf"},
      {CalleeKind::Atomic, "__aarch64_cas* __aarch64_swp* __aarch64_ld*"},
      {CalleeKind::VectorMath,
       "sin sinf cos cosf sincos sincosf tan tanf asin asinf acos acosf atan atanf atan2 atan2f "
       "sinh sinhf cosh "
       "coshf tanh tanhf exp expf exp2 exp2f expm1 expm1f log logf log2 log2f log10 "
       "log10f log1p log1pf pow powf cbrt cbrtf hypot hypotf erf erff erfc erfcf"},
      {CalleeKind::VectorVersion, "_ZGV*"},
      {CalleeKind::StrictMath,
       "cabs cabsf fmin fminf fmax fmaxf round roundf lround lroundf llround llroundf"},
      {CalleeKind::ComplexArithmetic, "__mulsc3 __muldc3 __mulxc3 __divsc3 __divdc3 __divxc3"},
      {CalleeKind::Allocation, "malloc calloc realloc operator?new*"},
      {CalleeKind::Runtime,
       "__*ti3 __*tf3 __powi?f2 _gfortran_* __tls_get_addr memcpy memmove memset memcmp memchr "
       "strlen strcmp strncmp "
       "free operator?delete* strchr strrchr strstr strcpy strncpy strnlen strcasecmp "
       "strncasecmp bcmp toupper "
       "tolower __ctype_* __errno_location fmod fmodf remainder remainderf ldexp ldexpf scalbn "
       "scalbnf frexp frexpf modf modff lgamma lgammaf tgamma tgammaf cexp cexpf csqrt csqrtf carg "
       "cargf rand random drand48 strtol strtoul strtod strtof"},
  };
  for (const auto& [kind, names] : kNames) {
    if (fits_any(without_version(name), names)) return kind;
  }
  return CalleeKind::Other;
}

bool calls_sine_and_cosine(const LoopFacts& facts) {
  const auto calls = [&](std::string_view patterns) {
    return std::ranges::any_of(facts.loop.callees, [&](std::string_view name) {
      return fits_any(without_version(name), patterns);
    });
  };
  return calls("sincos sincosf") || (calls("sin sinf") && calls("cos cosf"));
}

bool calls_only_for_errno(const LoopFacts& facts) {
  return !facts.loop.callees.empty() &&
         std::ranges::all_of(facts.loop.callees, [](std::string_view name) {
           return kind_of_callee(name) == CalleeKind::SetsErrno;
         });
}

}  // namespace portent
