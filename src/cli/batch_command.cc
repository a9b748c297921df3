#include <sched.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "base/csv.h"
#include "base/error.h"
#include "base/file.h"
#include "base/file_writer.h"
#include "base/text.h"
#include "cli/analysis_flags.h"
#include "cli/command.h"
#include "cli/ordered_workers.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "input/hex.h"
#include "measure/loop/loop_timer.h"
#include "report/batch_rows.h"

namespace portent {
namespace {

// Enough hex that handing it to a thread costs nothing beside predicting it.
constexpr size_t kBatchPieceBytes = 8192;

struct BatchPiece {
  std::vector<CsvCell> cells;
  bool is_first = false;
};

// The rows that one warning is about.
struct RowTally {
  size_t rows = 0;
  size_t first_line = 0;

  void add(RowTally more) {
    if (rows == 0) first_line = more.first_line;
    rows += more.rows;
  }
  void add_if(bool applies, const CsvCell& cell) {
    if (applies) add({1, cell.line});
  }
  void warn(std::string_view what, std::string_view more = "") const {
    if (rows == 0) return;
    print_warning(fmt::format("{} {}, the first on line {}{}", count_of(rows, "row"), what,
                              first_line, more));
  }
};

// What any thread can tell of its rows.
struct RowDoubts {
  RowTally hypothetical;
  RowTally warned_of;
  RowTally written_as_words;
  RowTally shifted;
  RowTally hiding_rows;
  RowTally joined;

  void add(const RowDoubts& more) {
    hypothetical.add(more.hypothetical);
    warned_of.add(more.warned_of);
    written_as_words.add(more.written_as_words);
    shifted.add(more.shifted);
    hiding_rows.add(more.hiding_rows);
    joined.add(more.joined);
  }
  void warn() const {
    hypothetical.warn("used an extension that the core lacks", "; such figures are hypothetical");
    warned_of.warn("got a warning", "; --format json says which, and why");
    written_as_words.warn("held numbers of 32 bits", fmt::format("; {}", kWordOrderWarning));
    shifted.warn("had more fields than the header",
                 "; a field before hex that holds the separator needs quotes");
    hiding_rows.warn("had quotes around lines that look like rows", "; those count as one field");
    joined.warn("had fields of unequal length under the one heading hex",
                "; they were joined as code, so name any other column in the header");
  }
};

struct BatchResult {
  std::string text;
  size_t rows = 0;
  size_t failed = 0;
  RowDoubts doubts;
};

// Unlike bytes or words that are written with commas.
bool has_unequal_fields(std::string_view row) {
  const std::vector<std::string_view> fields = split(row, ",;");
  if (fields.empty() || split(fields.front(), " ").size() > 1) return false;
  return std::ranges::any_of(fields, [&](std::string_view field) {
    constexpr size_t kLongestByte = std::string_view("0x90").size();
    const size_t first = trim(fields.front()).size();
    return first > kLongestByte && trim(field).size() != first;
  });
}

int usable_processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

// 0 for a pipe.
size_t size_of_open_file(std::FILE* file) {
  struct stat status{};
  return fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

class BatchCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.positional("FILE", file_, "CSV with a column named hex; - is standard input");
    declare_core_flags(flags, options_);
    declare_run_flags(flags, options_.run);
    flags.toggle("--measure", layout_.with_measured,
                 "Also run each row on this machine, one at a time");
    flags.integer("-j,--jobs", jobs_, {1, 1024}, "Threads (default: one for each processor)");
    output_.declare(flags, {"text", "csv", "json", "html"});
  }

  int run() override {
    choose_layout_and_cores();
    if (layout_.with_measured) timer_.emplace();
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> input(
        file_ == "-" ? stdin : std::fopen(file_.c_str(), "re"), std::fclose);
    if (!input) fail("{}: {}", file_, std::strerror(errno));
    CsvColumnReader reader(display_name(file_), input.get(), "hex");

    FileWriter stream(output_.path());
    stream.write(layout_.opening());
    predict_all(reader, size_of_open_file(input.get()), stream);
    stream.write(layout_.closing());
    stream.commit();
    if (failed_ > 0)
      print_warning(fmt::format("{} of {} rows failed; see their error cells", failed_, rows_));
    doubts_.warn();
    unsteady_.warn("had more than one steady state");
    doubted_.warn("may run otherwise on real data", "; --format json says which, and why");
    return kExitDone;
  }

 private:
  void choose_layout_and_cores() {
    cores_ = choose_cores(options_, std::nullopt);
    if (options_.cpus.empty() && options_.model.empty())
      print_note(
          fmt::format("predicting for {}; --cpu names another core", cores_.front()->name()));
    for (const Core* core : cores_) {
      if (!core->identity().caveat.empty()) print_warning(core->identity().caveat);
    }
    layout_.with_cpu = cores_.size() > 1;
    if (output_.json()) layout_.format = BatchLayout::Format::Json;
    if (output_.html()) layout_.format = BatchLayout::Format::Html;
  }

  void predict_all(CsvColumnReader& reader, size_t file_size, FileWriter& stream) {
    ProgressBar progress("Predicting");
    const auto write = [&](const BatchResult& result) {
      stream.write(result.text);
      rows_ += result.rows;
      failed_ += result.failed;
      doubts_.add(result.doubts);
      // Rows on a terminal show the progress themselves.
      if (!output_.to_terminal())
        progress.update(reader.bytes_read(), file_size, count_of(rows_, "row"));
    };
    // Other threads would disturb a measurement.
    run_in_order(
        timer_ ? 1 : jobs_.value_or(usable_processors()), [&] { return read_piece(reader); },
        [&](const BatchPiece& piece) { return predict_piece(piece); }, write);
  }

  std::optional<BatchPiece> read_piece(CsvColumnReader& reader) {
    BatchPiece piece{.is_first = !std::exchange(started_, true)};
    for (size_t bytes = 0; bytes < (timer_ ? 1 : kBatchPieceBytes);) {
      std::optional<CsvCell> cell = reader.next();
      if (!cell) break;
      bytes += cell->text.size() + sizeof(CsvCell);
      piece.cells.push_back(std::move(*cell));
    }
    if (piece.cells.empty()) return std::nullopt;
    return piece;
  }

  BatchResult predict_piece(const BatchPiece& piece) {
    BatchResult result;
    for (const CsvCell& cell : piece.cells) {
      result.doubts.written_as_words.add_if(looks_like_words(cell.text, cores_.front()->isa()),
                                            cell);
      result.doubts.shifted.add_if(cell.in_long_row && !cell.is_first_in_row, cell);
      result.doubts.hiding_rows.add_if(cell.may_hide_rows, cell);
      result.doubts.joined.add_if(cell.is_whole_row && has_unequal_fields(cell.text), cell);
      for (const Core* core : cores_) {
        const BatchRow row = predict_row(cell, *core, result.doubts);
        layout_.append(result.text, row, piece.is_first && result.rows == 0);
        ++result.rows;
        if (!row.error.empty()) ++result.failed;
      }
    }
    return result;
  }

  BatchRow predict_row(const CsvCell& cell, const Core& core, RowDoubts& doubts) {
    BatchRow row{cell.text, core.name()};
    const std::string_view hex = without_text_guard(cell.text);
    try {
      if (cell.in_long_row && parse_hex(hex).size() == 1) {
        fail(
            "the row has more fields than the header; quote bytes that are written with "
            "separators");
      }
      const HexEstimate estimate = estimate_hex(hex, core, options_.run);
      row.estimate = static_cast<const Estimate&>(estimate);
      row.warnings = estimate.warnings;
      const bool is_hypothetical = !estimate.missing_extension.empty();
      doubts.hypothetical.add_if(is_hypothetical, cell);
      doubts.warned_of.add_if(!is_hypothetical && !row.warnings.empty(), cell);
      if (timer_) {
        const LoopMeasurement measurement = timer_->measure_hex(hex, core, options_.run);
        row.measured = measurement.trusted_cycles();
        if (row.measured) row.measured_spread = measurement.spread;
        if (row.measured) row.caveats = measurement.caveats;
        row.error = measurement.problem;
        unsteady_.add_if(measurement.is_unsteady(), cell);
        doubted_.add_if(!row.caveats.empty(), cell);
      }
    } catch (const std::exception& error) {
      row.error = fmt::format("line {}: {}", cell.line, printable(error.what()));
    }
    return row;
  }

  std::string file_;
  AnalysisOptions options_;
  std::optional<int> jobs_;
  OutputFlags output_;

  std::vector<const Core*> cores_;
  BatchLayout layout_;
  RowDoubts doubts_;
  RowTally unsteady_;
  RowTally doubted_;
  std::optional<LoopTimer> timer_;
  bool started_ = false;
  size_t rows_ = 0;
  size_t failed_ = 0;
};

const RegisterCommand<BatchCommand> kBatchCommand(
    {.name = "batch",
     .summary = "Predict each row of machine code in a CSV file",
     .example = "portent batch blocks.csv --cpu skylake --mode unrolled -o cycles.csv"});

}  // namespace
}  // namespace portent
