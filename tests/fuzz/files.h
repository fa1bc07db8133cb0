// The files that the targets read and write. A failure throws.

#ifndef STRIDER_TESTS_FUZZ_FILES_H_
#define STRIDER_TESTS_FUZZ_FILES_H_

#include <string>
#include <vector>

namespace strider::fuzz {

// Writes a file in a folder that lasts as long as the process. Returns its
// path.
std::string WriteScratch(const std::string& name, const std::string& bytes);

std::string ReadFixture(const std::string& path);

// The contents of the files with that extension under `folder`, ordered by
// path.
std::vector<std::string> ReadFixtures(const std::string& folder,
                                      const std::string& extension);

}  // namespace strider::fuzz

#endif  // STRIDER_TESTS_FUZZ_FILES_H_
