#include "strider/tests/fuzz/files.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <stdexcept>

namespace strider::fuzz {
namespace {

namespace fs = std::filesystem;

class ScratchFolder {
 public:
  ScratchFolder() {
    if (mkdtemp(path_.data()) == nullptr) {
      throw std::runtime_error("cannot make " + path_);
    }
  }
  ~ScratchFolder() { fs::remove_all(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_ = fs::temp_directory_path() / "strider_fuzz_XXXXXX";
};

}  // namespace

std::string WriteScratch(const std::string& name, const std::string& bytes) {
  static const ScratchFolder folder;
  std::string path = folder.path() + "/" + name;
  fs::remove(path);  // A file system may flush a file that is overwritten.
  if (!(std::ofstream(path, std::ios::binary) << bytes << std::flush)) {
    throw std::runtime_error("cannot write " + path);
  }
  return path;
}

std::string ReadFixture(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<std::string> ReadFixtures(const std::string& folder,
                                      const std::string& extension) {
  std::set<std::string> paths;
  for (const auto& entry : fs::recursive_directory_iterator(
           folder, fs::directory_options::follow_directory_symlink)) {
    if (entry.path().extension() == extension) paths.insert(entry.path());
  }
  std::vector<std::string> contents(paths.size());
  std::transform(paths.begin(), paths.end(), contents.begin(), ReadFixture);
  return contents;
}

}  // namespace strider::fuzz
