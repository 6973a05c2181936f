#pragma once

#include "core/graph/model.h"
#include "core/tensorflow/files/files.h"
#include "core/tensorflow/files/proto/saved_model.pb.h"

namespace grapnel {

// What a meta graph says about its nodes: signatures, initializers, saver, assets and collections.

// Reads the signatures, and pins their nodes. A `signature` that is not empty is the only one that
// is read.
void readReferences(const tf::MetaGraph& meta, const std::string& signature, Model& model);

// Drops what refers to nodes of `original` that the model no longer has, since TensorFlow would
// refuse it.
void updateReferences(const Graph& original, const Model& model, tf::MetaGraph& meta);

// Tags the graph for serving, with a signature of the model's inputs and outputs if it has none.
void prepareForServing(const Model& model, tf::MetaGraph& meta);

// Finds what TensorFlow's loaders run, and pins it. A bare graph's `meta` holds nothing else.
void readLoading(const tf::MetaGraph& meta, Model& model);

inline bool isPlaceholder(const Node& node) { return node.op->name.starts_with("Placeholder"); }

// Puts a feed point after each input of a signature that is no placeholder.
void addFeedPoints(const tf::MetaGraph& meta, Model& model);

// Names the model's initializers as those who load this container look for them: a SavedModel's
// main op, or else a node init_all_tables.
void announceInitializers(const Model& model, bool asSavedModel, tf::MetaGraph& meta);

// With no objects to load, Python takes TensorFlow 2's init op for a signature like any other, and
// fails on the assets that it is fed.
void withdrawInitSignature(tf::MetaGraph& meta);

}  // namespace grapnel
