#include "profile/callers.h"

#include <algorithm>

#include "backend/decoder.h"
#include "isa/control.h"

namespace portent {
namespace {

const Write* stack_pointer_write(const Instruction& instruction) {
  const auto found =
      std::ranges::find(instruction.writes, stack_pointer(instruction.isa()), &Write::reg);
  return found == instruction.writes.end() ? nullptr : &*found;
}

// It saves the frame pointer and points it at the stack, with no move of the stack in between.
bool sets_up_frame(std::span<const Instruction> code) {
  bool just_saved = false;
  for (const Instruction& each : code) {
    const Register frame = frame_pointer(each.isa());
    if (just_saved && each.linear && each.linear->destination == frame &&
        each.linear->first == stack_pointer(each.isa())) {
      return true;
    }
    if (each.stores() && std::ranges::find(each.reads, frame, &Read::reg) != each.reads.end()) {
      just_saved = true;
    } else if (stack_pointer_write(each)) {
      just_saved = false;
    }
  }
  return false;
}

// Where calls leave it in a register, it stays there.
bool buries_return_address(const Instruction& each) {
  return each.isa() == Isa::X86 && each.linear &&
         each.linear->destination == stack_pointer(each.isa()) &&
         each.linear->first == each.linear->destination &&
         each.linear->constant <= -kSampledStackBytes;
}

// The flow decides, since a function may make room for its locals on some paths only.
std::set<uint64_t> find_buried_return_address(const FlowGraph& graph) {
  std::vector<bool> is_entered(graph.blocks.size());
  std::vector<std::pair<int, bool>> pending;
  pending.reserve(graph.blocks.size());
  for (int block = 0; block < std::ssize(graph.blocks); ++block) pending.emplace_back(block, false);
  std::set<uint64_t> addresses;
  while (!pending.empty()) {
    auto [block, is_buried] = pending.back();
    pending.pop_back();
    for (const Instruction& each : graph.code(block)) {
      if (is_buried) addresses.insert(each.address);
      const Write* move = stack_pointer_write(each);
      if (move && move->role == WriteRole::Result) is_buried = buries_return_address(each);
    }
    for (const int next : graph.blocks[block].successors) {
      if (!is_buried || is_entered[next]) continue;
      is_entered[next] = true;
      pending.emplace_back(next, true);
    }
  }
  return addresses;
}

bool leads_to_other_module(const Image& image, uint64_t target) {
  const Section* section = image.section_at(target);
  return section && section->name.find("plt") != std::string::npos;
}

}  // namespace

const CallerFinder::CallingHabits& CallerFinder::habits_of(const Program& program,
                                                           const Function& function) {
  const auto [entry, added] = habits_.try_emplace(&function);
  CallingHabits& habits = entry->second;
  if (!added) return habits;
  const FlowGraph graph = build_flow_graph(program.image, function.range, decode);
  habits.keeps_frame = sets_up_frame(graph.instructions);
  habits.buried_return_address = find_buried_return_address(graph);
  for (const Instruction& each : graph.instructions) {
    const Write* stack_move = stack_pointer_write(each);
    if (each.is_call() || (stack_move && stack_move->role == WriteRole::Result))
      habits.is_plain_leaf = false;
    if (is_direct_branch(each) && !function.range.contains(each.target))
      habits.tail_calls.insert(each.target);
    const bool may_repeat = is_direct_branch(each) && each.target <= each.address;
    if (each.is_call() || may_repeat || each.has(Trait::Repeated)) habits.is_brief = false;
    if (!each.is_call()) continue;
    std::optional<uint64_t>& target = habits.calls[each.end()];
    if (each.flow == Flow::Call && !leads_to_other_module(program.image, each.target))
      target = each.target;
  }
  return habits;
}

CallerFinder::Link CallerFinder::link_between(const std::optional<LocatedCode>& call,
                                              const LocatedCode& callee) {
  if (!call) return Link::Impossible;
  const auto& calls = habits_of(*call).calls;
  const auto found = calls.find(call->address + 1);
  if (found == calls.end()) return Link::Impossible;
  if (!found->second) return Link::Possible;
  const Program& program = *call->program;
  const Function* called = program.image.function_at(*found->second);
  if (called == callee.function) return Link::Certain;
  if (!called) return Link::Impossible;
  const auto reaches_callee = [&](uint64_t target) {
    return program.image.function_at(target) == callee.function ||
           leads_to_other_module(program.image, target);
  };
  return std::ranges::any_of(habits_of(program, *called).tail_calls, reaches_callee)
             ? Link::Possible
             : Link::Impossible;
}

// A call can be the last instruction of its function, so it is looked for one byte back.
std::optional<LocatedCode> CallerFinder::locate_call(CodePlace return_place) {
  return modules_.locate({return_place.module, return_place.offset - 1});
}

std::optional<LocatedCode> CallerFinder::frameless_caller(const SampleStack& stack,
                                                          const LocatedCode& callee) {
  const CallingHabits& habits = habits_of(callee);
  const bool frame_tells =
      habits.keeps_frame && !stack.returns.empty() &&
      link_between(locate_call(stack.returns.front()), callee) != Link::Impossible;
  if (frame_tells || !stack.link || habits.buried_return_address.contains(callee.address))
    return std::nullopt;
  const std::optional<LocatedCode> caller = locate_call(*stack.link);
  const Link least = habits.is_plain_leaf ? Link::Possible : Link::Certain;
  return link_between(caller, callee) >= least ? caller : std::nullopt;
}

std::vector<LocatedCode> CallerFinder::calls_leading_to(const SampleStack& stack) {
  std::vector<LocatedCode> calls;
  const std::optional<LocatedCode> sampled = modules_.locate(stack.place);
  if (!sampled) return calls;
  if (const auto caller = frameless_caller(stack, *sampled)) calls.push_back(*caller);
  for (const CodePlace place : stack.returns) {
    const LocatedCode callee = calls.empty() ? *sampled : calls.back();
    if (!habits_of(callee).keeps_frame) break;
    const std::optional<LocatedCode> caller = locate_call(place);
    if (!caller || link_between(caller, callee) == Link::Impossible) break;
    calls.push_back(*caller);
  }
  return calls;
}

std::vector<std::string> CallerFinder::callers_of(const SampleStack& stack) {
  std::vector<std::string> names;
  for (const LocatedCode& call : calls_leading_to(stack))
    names.push_back(call.program->function_name(*call.function));
  return names;
}

std::map<const Function*, CalleeSamples> CallerFinder::samples_in_brief_callees(
    const MergedSamples& merged) {
  std::map<const Function*, CalleeSamples> by_caller;
  for (const auto& [place, seen] : merged.places) {
    const std::optional<LocatedCode> sampled = modules_.locate(place);
    if (!sampled || !habits_of(*sampled).is_brief) continue;
    for (const auto& [stack, tally] : seen.stacks) {
      const std::vector<LocatedCode> calls = calls_leading_to(stack);
      if (calls.empty()) continue;
      for (const auto& [thread, samples] : tally)
        by_caller[calls.front().function][calls.front().address] += samples;
    }
  }
  return by_caller;
}

}  // namespace portent
