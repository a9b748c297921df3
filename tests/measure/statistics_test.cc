#include "measure/statistics.h"

#include <gmock/gmock.h>

namespace portent {
namespace {

// On a core of one tick a cycle.
Sample sample_at(double value, double probe_rate, double clock_after = 1) {
  return {{1, 1 / probe_rate}, {clock_after, 1 / probe_rate}, {value}};
}

Readings judge_samples(const std::vector<Sample>& samples, std::optional<double> width) {
  QuietJudge judge(width);
  judge.observe(samples);
  return summarize(samples, judge, 5);
}

TEST(Statistics, QuantilesInterpolate) {
  EXPECT_DOUBLE_EQ(quantile({4, 1, 3, 2}, 0.5), 2.5);
  EXPECT_DOUBLE_EQ(quantile({7}, 0.75), 7);
  EXPECT_DOUBLE_EQ(interquartile_range({1, 2, 3, 4, 5}), 2);
  EXPECT_DOUBLE_EQ(trimmed_mean({100, 1, 2, 3, -50}, 0.2), 2);
}

TEST(Statistics, OnlyFarOutliersAreLeftOut) {
  EXPECT_EQ(without_outliers({3, -107, 3.1, 3, 3, 42, 3}), std::vector<double>({3, 3.1, 3, 3, 3}));
  EXPECT_EQ(without_outliers({10, 20, 30, 40, 90}).size(), 5U);
}

TEST(Statistics, TwoInterruptsAmongSevenSamplesLeaveTheFigureAlone) {
  std::vector<Sample> samples(5, sample_at(24, 6));
  samples.insert(samples.end(), {sample_at(207, 6), sample_at(284, 6)});
  EXPECT_DOUBLE_EQ(judge_samples(samples, 6).figures[0].value, 24);
}

TEST(Statistics, OneOrTwoSamplesAreNotTrimmedAway) {
  EXPECT_DOUBLE_EQ(judge_samples({sample_at(3, 6)}, 6).figures[0].value, 3);
  EXPECT_DOUBLE_EQ(judge_samples({sample_at(3, 6), sample_at(4, 6)}, 6).figures[0].value, 3.5);
}

TEST(Statistics, ALuckyProbeDoesNotFailTheSamplesAtFullWidth) {
  std::vector<Sample> samples(3, sample_at(1, 5.2));
  samples.insert(samples.end(), 20, sample_at(1, 4.97));
  samples.insert(samples.end(), 20, sample_at(2, 4));
  const Readings readings = judge_samples(samples, 5);
  EXPECT_TRUE(readings.quiet);
  EXPECT_EQ(readings.kept, 23);
}

TEST(Statistics, ARateSeenOnceIsForgottenButOneSeenOftenIsNot) {
  QuietJudge judge(5);
  const auto observe = [&](double rate, int batches) {
    while (batches-- > 0) judge.observe(std::vector<Sample>(5, sample_at(1, rate)));
  };
  observe(5, 100);
  observe(6.7, 1);
  observe(5, 1000);
  EXPECT_TRUE(judge.is_quiet(sample_at(1, 5)));
  observe(10, 100);
  observe(5, 1000);
  EXPECT_FALSE(judge.is_quiet(sample_at(1, 5)));
}

TEST(Statistics, AFreakRateInTheFirstBatchIsForgotten) {
  QuietJudge judge(5);
  judge.observe(std::vector<Sample>(5, sample_at(1, 5.7)));
  for (int batch = 0; batch < 1000; ++batch) judge.observe(std::vector<Sample>(5, sample_at(1, 4)));
  EXPECT_TRUE(judge.is_quiet(sample_at(1, 4.8)));
  EXPECT_FALSE(judge.is_quiet(sample_at(1, 4)));
  judge.observe(std::vector<Sample>(5, sample_at(1, 5)));
  EXPECT_FALSE(judge.is_quiet(sample_at(1, 4.8)));
}

TEST(Statistics, SamplesFromASharedCoreAreDroppedEvenIfTheyAreMost) {
  std::vector<Sample> samples(90, sample_at(2, 3));
  samples.insert(samples.end(), 10, sample_at(1, 6));
  const Readings readings = judge_samples(samples, std::nullopt);
  EXPECT_TRUE(readings.quiet);
  EXPECT_EQ(readings.kept, 10);
  EXPECT_EQ(readings.dropped, 90);
  EXPECT_DOUBLE_EQ(readings.figures[0].value, 1);
}

TEST(Statistics, ASiblingThatNeverRestsIsNotTakenForANarrowCore) {
  EXPECT_FALSE(judge_samples(std::vector(100, sample_at(2, 4)), 8).quiet);
  EXPECT_TRUE(judge_samples(std::vector(100, sample_at(2, 4)), 4).quiet);
}

// On Emerald Rapids the probe takes 0.7 of its chain alone, and 1.3 beside any sibling.
Sample with_window(Sample sample, double share_of_chain) {
  sample.before.wake_ticks = sample.after.wake_ticks = share_of_chain;
  return sample;
}

TEST(Statistics, ASiblingThatWaitsForMemoryShowsInTheWindow) {
  std::vector<Sample> samples(1000, with_window(sample_at(4, 3.5), 1.3));
  samples.insert(samples.end(), 300, with_window(sample_at(2.3, 6), 1.3));
  EXPECT_FALSE(judge_samples(samples, 6).quiet);
  samples.insert(samples.end(), 10, with_window(sample_at(1, 6), 0.7));
  const Readings readings = judge_samples(samples, 6);
  EXPECT_TRUE(readings.quiet);
  EXPECT_DOUBLE_EQ(readings.figures[0].value, 1);
}

TEST(Statistics, ASiblingThatOnlyEverPollsIsNoDisturbance) {
  EXPECT_TRUE(judge_samples(std::vector(300, with_window(sample_at(1, 6), 1.3)), 6).quiet);
  EXPECT_FALSE(judge_samples(std::vector(30, with_window(sample_at(1, 6), 1.3)), 6).quiet);
}

TEST(Statistics, ADisturbedFigureComesFromTheLeastDisturbedSamples) {
  std::vector<Sample> samples(50, sample_at(2, 4));
  samples.insert(samples.end(), 5, sample_at(1.3, 6));
  const Readings readings = judge_samples(samples, 8);
  EXPECT_FALSE(readings.quiet);
  EXPECT_DOUBLE_EQ(readings.figures[0].value, 1.3);
}

TEST(Statistics, PreemptedSamplesAreDroppedThoughTheirGaugesPass) {
  Sample halved = sample_at(6, 6);
  halved.preempted_share = 0.5;
  std::vector<Sample> samples(30, halved);
  EXPECT_FALSE(judge_samples(samples, 6).quiet);
  samples.insert(samples.end(), 10, sample_at(3, 6));
  const Readings readings = judge_samples(samples, 6);
  EXPECT_TRUE(readings.quiet);
  EXPECT_EQ(readings.figures[0].value, 3);
}

TEST(Statistics, AChangeOfFrequencyDropsTheSample) {
  std::vector<Sample> samples(20, sample_at(0.5, 6, 1.05));
  samples.insert(samples.end(), 6, sample_at(1, 6));
  const Readings readings = judge_samples(samples, 6);
  EXPECT_EQ(readings.kept, 6);
  EXPECT_DOUBLE_EQ(readings.figures[0].value, 1);
}

TEST(Statistics, SamplesWithThrottledVectorsAreDropped) {
  // The 4.5 cycles of a sleeping upper lane are from Agner Fog's microarchitecture manual.
  Sample throttled = sample_at(4.5, 6);
  throttled.after.vector_ticks = 4.5;
  Sample slow_logic = sample_at(1, 6);
  slow_logic.after.vector_ticks = 2;
  std::vector<Sample> samples(20, throttled);
  EXPECT_FALSE(judge_samples(samples, 6).quiet);
  samples.insert(samples.end(), 6, slow_logic);
  const Readings readings = judge_samples(samples, 6);
  EXPECT_EQ(readings.kept, 6);
  EXPECT_DOUBLE_EQ(readings.figures[0].value, 1);
}

Sample sample_with_dense_gauge(double value, double probe_rate, double dense_ticks) {
  Sample sample = sample_at(value, probe_rate);
  sample.before.dense_ticks = sample.after.dense_ticks = dense_ticks;
  return sample;
}

TEST(Statistics, SamplesUnderAPowerCapAreDroppedThoughTheProbeRunsAtFullWidth) {
  // On an EPYC Milan, a one-cycle loop took 1.85 while the dense gauge took 2.32.
  std::vector<Sample> samples(50, sample_with_dense_gauge(1.85, 6, 2.32));
  samples.insert(samples.end(), 6, sample_with_dense_gauge(1, 6, 1));
  const Readings readings = judge_samples(samples, 6);
  EXPECT_EQ(readings.kept, 6);
  EXPECT_DOUBLE_EQ(readings.figures[0].value, 1);
}

TEST(Statistics, ABusySiblingIsNeitherAPowerCapNorAStandardForOne) {
  QuietJudge judge(6);
  const Sample shared = sample_with_dense_gauge(2, 3, 2);
  judge.observe(std::vector(5, shared));
  EXPECT_EQ(judge.full_dense_rate(), 0);
  judge.observe(std::vector(5, sample_with_dense_gauge(1, 6, 1)));
  EXPECT_FALSE(judge.was_power_capped(shared));
  EXPECT_TRUE(judge.was_power_capped(sample_with_dense_gauge(2, 6, 2)));
}

TEST(Statistics, ADenseGaugeThatLooksTooFastDoesNotFailLaterSamples) {
  QuietJudge judge(6);
  judge.observe(std::vector(5, sample_with_dense_gauge(1, 6, 0.8)));
  EXPECT_TRUE(judge.is_quiet(sample_with_dense_gauge(1, 6, 1)));
}

TEST(Statistics, ScatteredOrNegativeCyclesAreNotSteady) {
  EXPECT_TRUE(is_steady(3, 0.1));
  EXPECT_TRUE(is_steady(0, 0.01));
  EXPECT_FALSE(is_steady(2, 4));
  EXPECT_FALSE(is_steady(-0.2, 0));
}

TEST(Statistics, AdditionsGiveTheClockOnlyWhenMultiplicationsAreSlow) {
  EXPECT_DOUBLE_EQ(cycle_from_chains(4.0 / 3, 1), 1);
  EXPECT_DOUBLE_EQ(cycle_from_chains(1, 0.98), 1);
  EXPECT_DOUBLE_EQ(cycle_from_chains(1, 1.4), 1);
}

TEST(Statistics, ASlowShorterRunDoesNotGiveARateThatNeverWas) {
  // 1,000 and 2,000 cycles of work, each with 50 of overhead.
  EXPECT_DOUBLE_EQ(extra_cycles(1050, 2050, 100), 1000);
  // The shorter run a third slower: the longer one still held 1,950 cycles of work at least.
  EXPECT_DOUBLE_EQ(extra_cycles(1383, 2050, 100), 975);
  EXPECT_DOUBLE_EQ(extra_cycles(1383, 2050, std::nullopt), 667);
}

TEST(Statistics, OneFreakProbeDoesNotRaiseTheBar) {
  std::vector<Sample> samples(20, sample_at(1, 6));
  samples.push_back(sample_at(1, 9));
  EXPECT_EQ(judge_samples(samples, 6).dropped, 0);
}

}  // namespace
}  // namespace portent
