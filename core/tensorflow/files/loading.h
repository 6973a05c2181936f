#pragma once

#include "core/graph/model.h"
#include "core/tensorflow/files/proto/saved_model.pb.h"

namespace grapnel {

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
