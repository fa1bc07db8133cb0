// Checks and times convolution layers. docs/benchmarks.md is the manual.

#include "strider/benchmarks/convolution/backends.h"
#include "strider/benchmarks/convolution/command.h"

int main(int argc, char** argv) {
  return strider::bench::RunCommand({argv + 1, argv + argc},
                                    strider::bench::AllBackends());
}
