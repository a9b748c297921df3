#pragma once

#include <span>

#include "measure/sandbox.h"

namespace portent {

// As Sandbox::run. Returns the share of the script's time in which the kernel or a hypervisor gave
// its processor to something else.
double run_and_find_preemption(Sandbox& sandbox, std::span<Step> script, double seconds);

}  // namespace portent
