// Checks and times convolution layers. docs/benchmarks.md is the manual.

#include "strider/benchmarks/convolution/backend.h"
#include "strider/benchmarks/convolution/harness.h"

int main(int argc, char** argv) {
  return strider::bench::RunCommand({argv + 1, argv + argc},
                                    strider::bench::AllBackends());
}
