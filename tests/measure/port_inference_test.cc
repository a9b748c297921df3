#include "measure/instruction/port_inference.h"

#include <gmock/gmock.h>

#include "model/catalog.h"

namespace portent {
namespace {

std::vector<PortMask> inferred_masks(std::vector<Pressure> pressures, double throughput,
                                     double slots) {
  std::vector<PortMask> masks;
  for (const Uop& uop : explain_pressures(std::move(pressures), throughput, slots)) {
    masks.push_back(uop.ports);
  }
  return masks;
}

std::vector<std::string> blocked_ports(const std::string& cpu, UopKind kind) {
  const Core& core = find_core(cpu);
  std::vector<std::string> names;
  for (const Blocker& blocker : modelled_blockers(core)) {
    if (blocker.kind == kind) names.push_back(core.describe_uops({.uops = {{blocker.ports}}}));
  }
  return names;
}

TEST(PortInference, ABlockerCoversZensConditionalAlus) {
  EXPECT_THAT(blocked_ports("znver3", UopKind::Compute), testing::Contains("ALU0|ALU3"));
}

TEST(PortInference, LoadsBlockStoreAddressesOnlyWhereTheyShareUnits) {
  // The vendors' guides: Skylake's port 7 takes no index, and Ice Lake has ports for stores alone.
  EXPECT_THAT(blocked_ports("znver3", UopKind::StoreAddress),
              testing::ElementsAre("AGU0|AGU1|AGU2"));
  EXPECT_THAT(blocked_ports("skylake", UopKind::StoreAddress), testing::ElementsAre("p2|p3"));
  EXPECT_THAT(blocked_ports("icelake-server", UopKind::StoreAddress), testing::IsEmpty());
}

TEST(PortInference, OneSlotThatLoadsTwoPipesTwiceOverTakesTwoPasses) {
  // vaddps zmm on Zen 4: one a cycle, on either of two adders.
  const std::vector<Uop> uops = explain_pressures({{{0b1100, 1, UopKind::Compute}, 2}}, 1, 1);
  ASSERT_EQ(uops.size(), 1);
  EXPECT_EQ(uops[0].cycles, 2);
}

TEST(PortInference, AUopIsChargedToTheNarrowestPortsThatHoldIt) {
  // One uop for port 0 and one for any of four: the wide blocker feels both.
  EXPECT_THAT(inferred_masks({{{0b1111}, 2.05}, {{0b0001}, 0.98}, {{0b0110}, 0.2}}, 1, 2),
              testing::ElementsAre(0b0001, 0b1111));
}

TEST(PortInference, NoMoreUopsThanSlotsOrThanTheThroughputAllows) {
  EXPECT_THAT(inferred_masks({{{0b1100}, 0.8}, {{0b0011}, 1.0}}, 0.5, 1),
              testing::ElementsAre(0b0011));
  EXPECT_THAT(inferred_masks({{{0b0011}, 3.0}}, 0.5, 4), testing::ElementsAre(0b0011));
}

TEST(PortInference, TheBoundLooksAtUnionsOfPorts) {
  const std::vector<Uop> uops = {{0b011}, {0b011}, {0b110}, {0b110}};
  EXPECT_DOUBLE_EQ(port_bound(uops), 4.0 / 3);
}

}  // namespace
}  // namespace portent
