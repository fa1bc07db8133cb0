// All of //benchmarks:conv but the table of backends, which tests replace.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_COMMAND_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_COMMAND_H_

#include <string>
#include <vector>

#include "strider/benchmarks/convolution/backend.h"

namespace strider::bench {

// Returns the exit status. `arguments` leaves out the program's name.
int RunCommand(const std::vector<std::string>& arguments,
               const std::vector<Backend>& known_backends);

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_COMMAND_H_
