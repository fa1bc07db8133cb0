// What libFuzzer calls. tools/fuzz runs it as:
//
//   fuzzer --target=NAME CORPUS_FOLDER [LIBFUZZER_FLAG...]
//
// A file in place of the folder is checked once. With no target, it lists them.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "strider/tests/fuzz/target.h"

namespace {

const strider::fuzz::Target* target = nullptr;

}  // namespace

extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::vector<std::string> arguments(*argv + 1, *argv + *argc);
  for (const auto* known : strider::fuzz::kTargets) {
    if (arguments.empty()) {
      std::cout << known->name << "\n";
    } else if (arguments[0] == std::string("--target=") + known->name) {
      target = known;
    }
  }
  if (arguments.empty()) std::exit(EXIT_SUCCESS);
  if (target == nullptr || arguments.size() < 2) {
    std::cerr << "usage: fuzzer --target=NAME FOLDER_OR_FILE [FLAG...]\n";
    std::exit(EXIT_FAILURE);
  }
  if (std::filesystem::is_directory(arguments[1])) {
    int count = 0;
    for (const std::string& seed : target->seeds()) {
      std::ofstream(absl::StrCat(arguments[1], "/seed", count++)) << seed;
    }
  }
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::Status status = target->check({data, data + size}).status();
  if (status.ok()) return 0;
  std::cerr << "broken property: " << status << "\n";
  std::abort();
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room,
                               unsigned seed) {
  if (target->mutate != nullptr && seed % 4 != 0) {
    std::string bytes(data, data + size);
    strider::test::Random random(seed);
    target->mutate(bytes, random);
    if (!bytes.empty() && bytes.size() <= room) {
      return std::copy(bytes.begin(), bytes.end(), data) - data;
    }
  }
  return LLVMFuzzerMutate(data, size, room);
}

}  // extern "C"
