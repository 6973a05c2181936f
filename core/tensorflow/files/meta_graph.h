#pragma once

#include "core/tensorflow/files/files.h"
#include "core/tensorflow/files/proto/saved_model.pb.h"

namespace grapnel {

// What a meta graph says about its nodes: signatures, saver, assets and collections.

// Reads the signatures, and pins their nodes. A `signature` that is not empty is the only one that
// is read.
void readReferences(const tf::MetaGraph& meta, const std::string& signature, Model& model);

// Drops what refers to nodes of `original` that the model no longer has, since TensorFlow would
// refuse it.
void updateReferences(const Graph& original, const Model& model, tf::MetaGraph& meta);

// Tags the graph for serving, with a signature of the model's inputs and outputs if it has none.
void prepareForServing(const Model& model, tf::MetaGraph& meta);

}  // namespace grapnel
