// Most changes to a program's bytes end in a syntax error, so this mutator also swaps whole words.
#include <algorithm>
#include <cctype>
#include <random>

#include "ir/ops.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t maxSize);
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t maxSize,
                                          unsigned seed);
// NOLINTEND(readability-identifier-naming)

namespace {

using Words = std::vector<std::string_view>;

Words wordsOf(std::string_view text) {
  const auto inWord = [](unsigned char c) { return std::isalnum(c) || c == '_'; };
  Words words;
  for (auto end = text.begin(); end != text.end();) {
    const auto start = std::find_if(end, text.end(), inWord);
    end = std::find_if_not(start, text.end(), inWord);
    if (start != end) words.emplace_back(start, end);
  }
  return words;
}

/// Words that are likely to make sense in the place of `word`.
Words substitutesFor(std::string_view word, const Words& others) {
  Words words;
  if (std::isdigit(static_cast<unsigned char>(word[0])))
    words = wordsOf("0 1 2 3 7 31 32 2147483647 4294967296 72057594037927936 9223372036854775807");
  if (stc::elementNamed(word))
    for (const stc::Format& format : stc::allFormats()) words.push_back(format.name);
  if (std::ranges::count(stc::allOps(), word, &stc::OpInfo::name) != 0)
    for (const stc::OpInfo& op : stc::allOps()) words.push_back(op.name);
  return words.empty() ? others : words;
}

}  // namespace

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t maxSize, unsigned seed) {
  std::minstd_rand random(seed);
  std::string text(data, data + size);
  const Words words = wordsOf(text);
  if (words.empty() || random() % 4 == 0) return LLVMFuzzerMutate(data, size, maxSize);
  const std::string_view word = words[random() % words.size()];
  const Words substitutes = random() % 4 == 0 ? words : substitutesFor(word, words);
  const std::string substitute(substitutes[random() % substitutes.size()]);
  text.replace(word.data() - text.data(), word.size(), substitute);
  return text.copy(reinterpret_cast<char*>(data), maxSize);
}
