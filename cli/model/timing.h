// Times a model as the flags ask, with progress and a trace.

#ifndef STRIDER_CLI_MODEL_TIMING_H_
#define STRIDER_CLI_MODEL_TIMING_H_

#include <string>

#include "absl/status/statusor.h"
#include "strider/cli/model/commands.h"
#include "strider/model/profile.h"

namespace strider::cli {

// `label` starts the line that shows progress.
absl::StatusOr<model::Profile> Time(const model::Model& model, Context& context,
                                    const model::ProfileOptions& options,
                                    const ProfileFlags& flags,
                                    const std::string& label);

}  // namespace strider::cli

#endif  // STRIDER_CLI_MODEL_TIMING_H_
