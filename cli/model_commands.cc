// The flags of the commands that take models or their profiles.

#include <memory>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "strider/cli/command.h"
#include "strider/cli/compare/compare.h"
#include "strider/cli/model/commands.h"
#include "strider/cli/option.h"
#include "strider/cli/quantize/quantize.h"

namespace strider::cli {
namespace {

void AddEngineFlags(CLI::App& app, EngineFlags& flags) {
  AddThreads(app, flags.threads);
  AddOption(app, "--backend", flags.backend, "NAME",
            "Whose kernels run; see `strider list` (default native)");
  AddOption(app, "-d,--device", flags.device, "DEVICE",
            "cpu (default), a GPU's number, or all: a GPU if there is one");
  app.add_flag("--tf32", flags.tf32, "Let a GPU round factors to 10 bits");
}

// `file_flag` names the file that the report goes to.
void AddFormat(CLI::App& app, std::string& format,
               const std::string& file_flag) {
  AddOption(app, "--format", format, "NAME",
            "table|markdown|csv|json|html\n(default by " + file_flag +
                "'s extension, or table)");
}

// A flag that takes one word each time, and so leaves the next to be a model.
void AddRepeatable(CLI::App& app, const char* name,
                   std::vector<std::string>& values, const char* type,
                   const std::string& help) {
  AddOption(app, name, values, type, help)->allow_extra_args(false);
}

}  // namespace

Command DefineProfile(CLI::App& app) {
  auto flags = std::make_shared<ProfileFlags>();
  AddOption(app, "models", flags->models, "MODEL",
            "ONNX files, or built-in models and groups; see `strider list`")
      ->required();
  AddRepeatable(app, "-i,--input", flags->inputs, "SHAPE",
                "1x3x224x224 or '(1, 3, 224, 224)'; repeat for each input");
  app.add_flag("-t,--timing", flags->timing,
               "Run the model, for its times and memory");
  app.add_flag("-v,--verbose", flags->verbose,
               "Show the layers of each of several models");
  AddOption(app, "--view", flags->view, "NAME",
            "tape: layers in order (default); all: modules too; node: one row");
  AddRepeatable(app, "--fields", flags->fields, "A,B,...",
                "name, type, in_shape, out_shape, params, macs, flops,\n"
                "mem_r, mem_w, mem_rw; with -t also lat, net_lat, lat[%],\n"
                "FLOPS, dev_mem_alloc, dev_mem_delta, kernel and more");
  AddOption(app, "--depth", flags->depth, "N",
            "Roll up the modules at this depth");
  AddOption(app, "--warmup", flags->warmup, "N", "Untimed runs (default 5)");
  AddOption(app, "--runs", flags->runs, "N",
            "Timed runs (default 50, or as many as fit in 30 s)");
  AddOption(app, "--patience", flags->patience, "SECONDS",
            "How long to repeat runs that a busy machine slowed (default 5)");
  AddEngineFlags(app, flags->engine);
  app.add_flag("--no-fuse", flags->no_fuse, "Run every layer by itself");
  AddOption(app, "--trace", flags->trace, "DIR",
            "Write a trace of the first timed runs; implies -t");
  AddFormat(app, flags->format, "-o");
  AddOption(app, "-o,--output", flags->output, "FILE",
            "Write the report to this file");
  return [flags] { return Profile(*flags); };
}

Command DefineCompare(CLI::App& app) {
  auto flags = std::make_shared<CompareFlags>();
  AddOption(app, "old", flags->old_file, "OLD.json",
            "From `strider profile MODEL -t -o OLD.json`")
      ->required();
  AddOption(app, "new", flags->new_file, "NEW.json", "Likewise")->required();
  AddOption(app, "--threshold", flags->threshold, "PERCENT",
            "The slowdown to tolerate, beyond the noise (default 5%)");
  app.add_flag("-v,--verbose", flags->verbose,
               "Show the layers that did not change too");
  AddOption(app, "--format", flags->format, "NAME",
            "table|markdown (default table)");
  app.footer("Exits with 1 on a regression, and with 2 on bad input.");
  return [flags] { return Compare(*flags); };
}

Command DefineRun(CLI::App& app) {
  auto flags = std::make_shared<RunFlags>();
  AddOption(app, "model", flags->model, "MODEL",
            "An ONNX file or a built-in model")
      ->required();
  AddOption(app, "-i,--input", flags->inputs, "X.npy",
            "A file for each of the model's inputs, in its order");
  AddOption(app, "-o,--output", flags->outputs, "Y.npy",
            "A file for each of its outputs")
      ->required();
  AddEngineFlags(app, flags->engine);
  return [flags] { return RunOnFiles(*flags); };
}

Command DefineQuantize(CLI::App& app) {
  auto flags = std::make_shared<QuantizeFlags>();
  AddOption(app, "model", flags->model, "MODEL",
            "A float ONNX file or a built-in model")
      ->required();
  AddOption(app, "--data", flags->data, "PATH",
            "To calibrate on: folders, or JPEG, PNG and .npy files")
      ->required();
  AddOption(app, "-o,--output", flags->output, "OUT.onnx", "The int8 model")
      ->required();
  AddOption(app, "-i,--input", flags->input, "SHAPE",
            "The size of images, if the model leaves it open");
  AddOption(app, "--resize", flags->resize, "N",
            "An image's shorter side before its centre is cut out\n"
            "(default 256 for an input of 224)");
  AddOption(app, "--mean", flags->mean, "R,G,B",
            "Taken off pixels from 0 to 1 (default ImageNet's)");
  AddOption(app, "--std", flags->std, "R,G,B",
            "Then divides them (default ImageNet's)");
  AddOption(app, "--observer", flags->observer, "NAME",
            "minmax|moving_average|histogram|percentile (default histogram)");
  app.add_flag("--reduce-range", flags->reduce_range,
               "7-bit weights, which are faster on x86 without VNNI");
  app.add_flag("--separate-add", flags->separate_add,
               "Round before residual adds, as ONNX Runtime needs for speed");
  AddRepeatable(app, "--skip", flags->skip, "PATTERN",
                "Leave in float: a layer, module or operator; * and ? match");
  AddOption(app, "--min-sqnr", flags->min_sqnr, "DB",
            "Leave the worst layers in float until the output reaches this");
  AddOption(app, "--eval-data", flags->eval_data, "PATH",
            "To measure errors on (default --data)");
  AddOption(app, "--eval-samples", flags->eval_samples, "N",
            "The most samples to measure errors on (default 64)");
  AddOption(app, "--runs", flags->runs, "N",
            "Timed runs of each model, or 0 (default 12)");
  AddThreads(app, flags->engine.threads);
  AddFormat(app, flags->format, "--report");
  AddOption(app, "--report", flags->report, "FILE",
            "Write the report to this file, and print the table");
  return [flags] { return QuantizeToFile(*flags); };
}

Command DefineList(CLI::App& /*app*/) { return List; }

}  // namespace strider::cli
