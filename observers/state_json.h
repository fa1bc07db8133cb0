// Saves an observer as versioned JSON, to continue or merge it elsewhere.
//
//   absl::Status status = SaveObserver("shard3.json", observer);
//   absl::StatusOr<Observer> shard = LoadObserver("shard3.json");
//
// What is loaded equals what was saved, bit for bit.

#ifndef STRIDER_OBSERVERS_STATE_JSON_H_
#define STRIDER_OBSERVERS_STATE_JSON_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strider/observers/observer.h"

namespace strider {

std::string ObserverToJson(const Observer& observer);
absl::StatusOr<Observer> ObserverFromJson(std::string_view text);

// On an error, a file already at `path` is untouched.
absl::Status SaveObserver(const std::string& path, const Observer& observer);
absl::StatusOr<Observer> LoadObserver(const std::string& path);

}  // namespace strider

#endif  // STRIDER_OBSERVERS_STATE_JSON_H_
