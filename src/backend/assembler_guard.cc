#include "backend/assembler_guard.h"

#include <cstring>
#include <utility>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

#include "base/error.h"
#include "base/limits.h"

namespace portent {
namespace {

// LLVM parses and evaluates expressions by recursion.
constexpr int kMaxOperatorsInOperand = 500;
// Keeps a macro that passes on copies of its argument from growing without bound.
constexpr size_t kMaxExpandedStatementBytes = 16384;

bool is_one_of(llvm::StringRef word, std::initializer_list<llvm::StringRef> names) {
  return llvm::any_of(names, [&](llvm::StringRef name) { return word.equals_insensitive(name); });
}

bool repeats_by_count(llvm::StringRef word) { return is_one_of(word, {".rept", ".rep"}); }
bool repeats_by_list(llvm::StringRef word) { return is_one_of(word, {".irp", ".irpc"}); }

bool reserves_by_count(llvm::StringRef word) {
  return is_one_of(word.take_front(word.find('.', 1)), {".ds", ".dcb"});
}

// These read files, print, or need tables that are not written.
bool is_refused_directive(llvm::StringRef word) {
  return word.starts_with_insensitive(".cfi_") || word.starts_with_insensitive(".cv_") ||
         word.starts_with_insensitive(".seh_") || word.starts_with_insensitive(".aeabi_") ||
         is_one_of(word,
                   {".include", ".incbin", ".print", ".file", ".loc", ".loc_label", ".reloc",
                    ".pseudoprobe", ".cg_profile", ".symver", ".code16", ".code16gcc", ".code32"});
}

ExpansionSize size_of_line(llvm::StringRef line) {
  const llvm::StringRef word = first_word_of(line);
  const bool counts = !line.empty() && word != kStatementHook && !word.starts_with(".end");
  return {line.size() + 1, counts ? 1U : 0U};
}

// What one run of the block at `text`, which ends with a null, expands to at least. An inner block
// counts as often as it plainly says, unless a condition might skip it.
ExpansionSize repeated_body_size(const char* text) {
  std::vector<uint64_t> repeats{1};
  bool conditional = false;
  ExpansionSize size;
  while (*text != '\0') {
    const llvm::StringRef line(text, std::strcspn(text, "\n"));
    const llvm::StringRef word = first_word_of(line);
    if (word == ".endr") repeats.pop_back();
    if (repeats.empty()) break;
    size.add(size_of_line(line), repeats.back());
    conditional |= word.starts_with(".if") || word == ".macro";
    if (repeats_by_count(word) || repeats_by_list(word)) {
      uint64_t count = 1;
      if (conditional || line.trim().drop_front(word.size()).trim().getAsInteger(0, count))
        count = 1;
      repeats.push_back(llvm::SaturatingMultiply(repeats.back(), std::max<uint64_t>(count, 1)));
    }
    text = line.end() + (*line.end() == '\n' ? 1 : 0);
  }
  return size;
}

}  // namespace

void ExpansionSize::add(ExpansionSize other, uint64_t times) {
  bytes = llvm::SaturatingMultiplyAdd(other.bytes, times, bytes);
  statements = llvm::SaturatingMultiplyAdd(other.statements, times, statements);
}

std::string expansion_limit_message() {
  return fmt::format("expands to more than the limit of {} MiB", kMaxExpansionBytes / kMebibyte);
}

llvm::StringRef first_word_of(llvm::StringRef statement) {
  return statement.ltrim().take_while(
      [](char c) { return llvm::isAlnum(c) || c == '.' || c == '_'; });
}

// The value of the directive's first operand. The tokens are put back for LLVM to read again.
uint64_t ExpansionGuard::peek_count() {
  llvm::AsmLexer& lexer = parser_.getLexer();
  std::vector<llvm::AsmToken> tokens;
  const auto at_end = [&] {
    return lexer.is(llvm::AsmToken::EndOfStatement) || lexer.is(llvm::AsmToken::Eof);
  };
  const auto put_back = [&] {
    for (const llvm::AsmToken& token : llvm::reverse(tokens)) lexer.UnLex(token);
  };
  for (; !at_end(); lexer.Lex()) {
    if (tokens.size() > 4 * kMaxOperatorsInOperand) return UINT64_MAX;
    tokens.push_back(lexer.getTok());
  }
  put_back();
  lexer.Lex();
  int64_t count = 0;
  if (parser_.parseAbsoluteExpression(count)) parser_.clearPendingErrors();
  while (!at_end()) lexer.Lex();
  put_back();
  return count;
}

std::string ExpansionGuard::passed_limit(llvm::StringRef statement, bool in_macro) {
  const llvm::SourceMgr& sources = parser_.getSourceManager();
  while (buffers_seen_ < sources.getNumBuffers()) {
    const llvm::StringRef text = sources.getMemoryBuffer(++buffers_seen_)->getBuffer();
    for (const llvm::StringRef line : llvm::split(text, '\n')) expanded_.add(size_of_line(line));
  }
  const llvm::StringRef word = first_word_of(statement);
  uint64_t count = 0;
  if (word.starts_with(".") && (repeats_by_count(word) || reserves_by_count(word))) {
    count = peek_count();
    // LLVM itself complains of a negative count.
    if (count != UINT64_MAX && static_cast<int64_t>(count) < 0) count = 0;
    if (reserves_by_count(word)) expanded_.add({.bytes = 64}, std::exchange(count, 0));
  }
  ExpansionSize total = expanded_;
  if (count > 0) {
    total.add(repeated_body_size(statement.end()), count);
  } else if (repeats_by_list(word)) {
    // The list has at most this many items. Its statements are counted once they are there.
    total.add({.bytes = repeated_body_size(statement.end()).bytes}, statement.size());
  }
  if (total.bytes > kMaxExpansionBytes) return expansion_limit_message();
  if (total.statements > kMaxExpandedStatements) {
    return fmt::format("expands to more than the limit of {} statements", kMaxExpandedStatements);
  }
  if (!in_macro) buffers_before_call_ = buffers_seen_;
  if (buffers_seen_ - buffers_before_call_ > kMaxExpansionsInCall) {
    return fmt::format("one call passes the limit of {} uses of macros and repeated blocks",
                       kMaxExpansionsInCall);
  }
  if (buffers_seen_ - 1 <= kMaxExpansions) return "";
  return fmt::format("passes the limit of {} uses of macros and repeated blocks", kMaxExpansions);
}

std::string_view ExpansionGuard::objection(llvm::StringRef statement) const {
  const llvm::StringRef word = first_word_of(statement);
  if (word.starts_with(".") && is_refused_directive(word)) return "this directive is not supported";
  const llvm::StringRef written = parser_.getSourceManager().getMemoryBuffer(1)->getBuffer();
  const bool expanded = statement.begin() < written.begin() || statement.begin() > written.end();
  if (expanded && statement.size() > kMaxExpandedStatementBytes) return "the expansion is too long";

  // LLVM takes "a=b" for a named argument, and crashes for want of a macro to look it up in.
  if (repeats_by_list(word) && statement.contains('=')) return "'=' is not supported in this list";

  int operators = 0;
  bool quoted = false;
  for (size_t i = 0; i < statement.size(); ++i) {
    const char c = statement[i];
    if (c == '"') quoted = !quoted;
    if (c == '\\') ++i;
    if (quoted || llvm::isAlnum(c)) continue;
    if (c == ',') operators = 0;
    if (std::strchr("([+-*/~!<>&|^%", c) && ++operators > kMaxOperatorsInOperand) {
      static const std::string too_long = fmt::format(
          "the expression is too long; the limit is {} operators", kMaxOperatorsInOperand);
      return too_long;
    }
    // A macro's argument can bring in further statements, which would not be looked at.
    if (c != ';' && c != ':') continue;
    const llvm::StringRef next = first_word_of(statement.substr(i + 1, 64));
    if (is_refused_directive(next) || repeats_by_count(next) || repeats_by_list(next) ||
        reserves_by_count(next)) {
      return "this directive must start a line here";
    }
  }
  return "";
}

}  // namespace portent
