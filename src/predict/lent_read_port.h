#pragma once

#include <cstdint>

#include "predict/port_calendar.h"

namespace portent {

// A ConstantBorrower's third input is not made in the loop, as a polynomial's coefficient is not.
enum class ReadPortRole : uint8_t { None, Lender, Borrower, ConstantBorrower };

// Zen 3's vector pipes have two read ports each. A third input borrows that of the pipes that store
// or move a value out, so in a cycle it serves either those or the borrowers. A value on the bypass
// needs no port, but timings show that even then a lender does not go beside a ConstantBorrower.
class LentReadPort {
 public:
  // Returns false if the other kind has the port in that cycle.
  bool take(ReadPortRole role, int64_t cycle, bool is_bypassed) {
    switch (role) {
      case ReadPortRole::None: return true;
      case ReadPortRole::Lender:
        return is_bypassed
                   ? claim(cycle, BypassedLenders, ConstantBorrowers)
                   : users_.is_free(ConstantBorrowers, cycle) && claim(cycle, Lenders, Borrowers);
      case ReadPortRole::Borrower: return is_bypassed || claim(cycle, Borrowers, Lenders);
      case ReadPortRole::ConstantBorrower: break;
    }
    return users_.is_free(BypassedLenders, cycle) && claim(cycle, ConstantBorrowers, Lenders);
  }

  void forget_before(int64_t cycle) { users_.forget_before(cycle); }

 private:
  enum Users : uint8_t { Lenders, BypassedLenders, Borrowers, ConstantBorrowers, Kinds };

  bool claim(int64_t cycle, Users own, Users rivals) {
    if (!users_.is_free(rivals, cycle)) return false;
    if (users_.is_free(own, cycle)) users_.take(own, cycle);
    return true;
  }

  PortCalendar users_{Kinds};
};

// Zen 5 has two such ports, each for a store pipe and the two pipes of a scheduler. In a cycle one
// serves a single uop.
class LentReadPortPair {
 public:
  explicit LentReadPortPair(PortMask first_users) : first_users_(first_users) {}

  bool is_used() const { return first_users_ != 0; }

  // Returns false if the read port of that pipe is taken in that cycle.
  bool take(int pipe, int64_t cycle, int reads) {
    const int read_port = of_pipe(pipe);
    if (!taken_.is_free(read_port, cycle)) return false;
    for (int i = 0; i < reads; ++i) cycle = taken_.take(read_port, cycle);
    return true;
  }

  // A borrower was picked for that pipe, and found the read port taken.
  void lose_turn(int pipe, int64_t cycle) {
    if (is_used() && lost_.is_free(of_pipe(pipe), cycle)) lost_.take(of_pipe(pipe), cycle);
  }

  // A uop whose third input is on the bypass goes before one that has waited. If that had the read
  // port, the port passes to the other pipe, so either pipe's lost turn is won back.
  bool reclaim_turn(int pipe, int64_t cycle) {
    if (!is_used() || lost_.is_free(of_pipe(pipe), cycle)) return false;
    lost_.release(of_pipe(pipe), cycle);
    return true;
  }

  void forget_before(int64_t cycle) {
    taken_.forget_before(cycle);
    lost_.forget_before(cycle);
  }

 private:
  int of_pipe(int pipe) const { return pipe >= 0 && (first_users_ & port_bit(pipe)) != 0 ? 0 : 1; }

  PortMask first_users_;
  PortCalendar taken_{2};
  PortCalendar lost_{2};
};

}  // namespace portent
