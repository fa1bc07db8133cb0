// Gathers files into one list of samples.

#ifndef STRIDER_MODEL_QUANTIZE_SAMPLE_CATALOG_H_
#define STRIDER_MODEL_QUANTIZE_SAMPLE_CATALOG_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/graph/graph.h"
#include "strider/model/quantize/sample_files.h"

namespace strider::model {

// The graph and the options must outlive it, but not the samples that it makes.
class SampleCatalog {
 public:
  SampleCatalog(const Graph& graph, const ImageOptions& options);

  // A file, which must hold samples, or all such files within a folder.
  absl::Status Add(const std::string& path);

  // Counts a file among those that a notice names.
  void Skip(const std::string& path) { skipped_.push_back(path); }

  // Of the samples so far.
  int64_t count() const { return count_; }

  // Fails if there are none in `origin`, which says where they were sought.
  absl::StatusOr<SampleFiles> Finish(const std::string& origin) const;

 private:
  struct Files;

  absl::Status AddFolder(const std::string& folder);
  absl::Status AddFile(const std::string& path);
  bool IsOfAKindToRead(const std::string& path) const;
  std::string KindsToRead() const;

  const Graph& graph_;
  const ImageOptions& options_;
  const std::shared_ptr<Files> files_;
  int64_t count_ = 0;
  std::vector<std::string> skipped_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_SAMPLE_CATALOG_H_
