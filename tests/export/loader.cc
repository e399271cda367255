// Loads a SavedModel as TF Serving does, with XLA off, and runs signatures on it.
//
// usage: loader MODEL CALLS OP_LIBRARY...
// Each folder CALLS/ANY/SIGNATURE holds a TensorProto in INPUT.in, and gets one in OUTPUT.out.

#include <filesystem>

#include "tensorflow/cc/saved_model/loader.h"
#include "tensorflow/core/framework/tensor.pb.h"
#include "tensorflow/core/platform/env.h"

namespace tensorflow {
void DisableXlaCompilation();
}
namespace fs = std::filesystem;
using namespace tensorflow;

void Call(const SavedModelBundle& model, const fs::path& folder) {
  const auto& signature = model.GetSignatures().at(folder.filename().string());
  std::vector<std::pair<std::string, Tensor>> feeds;
  for (const auto& [name, info] : signature.inputs()) {
    TensorProto proto;
    TF_CHECK_OK(ReadBinaryProto(Env::Default(), folder / (name + ".in"), &proto));
    CHECK(feeds.emplace_back(info.name(), Tensor()).second.FromProto(proto));
  }
  std::vector<std::string> names, fetches;
  for (const auto& [name, info] : signature.outputs()) {
    names.push_back(name);
    fetches.push_back(info.name());
  }
  std::vector<Tensor> outputs;
  TF_CHECK_OK(model.session->Run(feeds, fetches, {}, &outputs));
  for (size_t i = 0; i < names.size(); ++i) {
    TensorProto proto;
    outputs[i].AsProtoField(&proto);
    TF_CHECK_OK(WriteBinaryProto(Env::Default(), folder / (names[i] + ".out"), proto));
  }
}

int main(int argc, char** argv) {
  for (int i = 3; i < argc; ++i) {
    void* library;
    TF_CHECK_OK(Env::Default()->LoadDynamicLibrary(argv[i], &library));
  }
  DisableXlaCompilation();
  SessionOptions options;
  options.config.set_intra_op_parallelism_threads(1);
  SavedModelBundle model;
  TF_CHECK_OK(LoadSavedModel(options, RunOptions(), argv[1], {"serve"}, &model));
  for (const auto& call : fs::directory_iterator(argv[2])) {
    Call(model, fs::directory_iterator(call.path())->path());
  }
}
