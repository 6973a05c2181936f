"""Writes tiny training checkpoints, with TensorFlow 2.19. Run it in this folder.

Beside each lie an input, and what TensorFlow gives for it once the same network is built for
inference and restored from that checkpoint.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

tf1 = tf.compat.v1
BATCH = 4
IMAGES = np.random.default_rng(0).normal(size=(BATCH, 4, 4, 2)).astype(np.float32)
LABELS = np.array([0, 1, 2, 1], np.int32)
Feeds = dict[tf.Tensor, object]


def weight(name: str, shape: list[int], trainable: bool = True) -> tf.Variable:
    initializer = tf1.random_uniform_initializer(0.1, 0.9)
    return tf1.get_variable(name, shape, initializer=initializer, trainable=trainable)


def normalize(x: tf.Tensor, training: bool | tf.Tensor) -> tf.Tensor:
    scale, offset = weight("scale", [3]), weight("offset", [3])
    mean, variance = (weight(name, [3], trainable=False) for name in ("mean", "variance"))

    def by_batch() -> tf.Tensor:
        y, own_mean, own_variance = tf1.nn.fused_batch_norm(x, scale, offset)
        updates = [
            tf1.assign_sub(moving, (moving - own) * 0.5)
            for moving, own in ((mean, own_mean), (variance, own_variance))
        ]
        with tf.control_dependencies(updates):
            return tf.identity(y)

    def by_averages() -> tf.Tensor:
        return tf1.nn.fused_batch_norm(x, scale, offset, mean, variance, is_training=False)[0]

    if isinstance(training, bool):
        return by_batch() if training else by_averages()
    return tf.cond(training, by_batch, by_averages)


def network(x: tf.Tensor, training: bool | tf.Tensor, rate: float | tf.Tensor) -> tf.Tensor:
    with tf1.variable_scope("net", reuse=tf1.AUTO_REUSE):
        y = tf.nn.conv2d(x, weight("filter", [2, 2, 2, 3]), 1, "VALID")
        y = tf.nn.dropout(tf.nn.relu(normalize(y, training)), rate)
        y = tf.reshape(y, [x.shape[0] or -1, 27])
        return tf.nn.bias_add(
            y @ (weight("matrix", [27, 3]) - 0.5), weight("bias", [3]), name="logits"
        )


def cross_entropy(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(
        tf1.nn.softmax_cross_entropy_with_logits_v2(tf.one_hot(labels, 3), logits)
    )


def queue(feeds: Feeds) -> tf.Tensor:
    """Training mode, the rate of dropout and the batch size are all built in."""
    line = tf.queue.FIFOQueue(8, [tf.float32, tf.int32], [IMAGES.shape[1:], []])
    tf1.add_to_collection("start", line.enqueue_many([IMAGES, LABELS]))
    images, labels = line.dequeue_many(BATCH, name="batch")
    logits = network(images, True, 0.25)
    tf.equal(tf.argmax(logits, 1, tf.int32), labels, name="correct")
    return cross_entropy(labels, logits)


def flags(feeds: Feeds) -> tf.Tensor:
    """Placeholders switch it, and nothing reads its probabilities."""
    images = tf1.placeholder(tf.float32, [None, 4, 4, 2], "images")
    labels = tf1.placeholder(tf.int32, [None], "labels")
    testing = tf1.placeholder(tf.bool, [], "is_test")
    keep = tf1.placeholder(tf.float32, None, "keep_prob")
    feeds.update({images: IMAGES, labels: LABELS, testing: False, keep: 0.75})
    logits = network(images, tf.logical_not(testing), 1 - keep)
    tf.nn.softmax(logits, name="probabilities")
    return cross_entropy(labels, logits)


def towers(feeds: Feeds) -> tf.Tensor:
    """Two copies share each batch of a dataset, and the loss is spelled as arithmetic."""
    dataset = tf.data.Dataset.from_tensors((IMAGES, np.eye(3, dtype=np.float32)[LABELS]))
    images, labels = tf1.data.make_one_shot_iterator(dataset).get_next("batch")
    losses = []
    for number, (x, y) in enumerate(
        zip(tf.split(images, 2, name="shares"), tf.split(labels, 2), strict=True)
    ):
        with tf.name_scope(f"tower{number}"):
            losses.append(tf.nn.sigmoid_cross_entropy_with_logits(y, network(x, True, 0.0)))
    return tf.reduce_mean(losses)


def write(train: Callable[[Feeds], tf.Tensor], finish: Callable[[tf.Tensor], tf.Tensor]) -> None:
    folder = Path("training") / train.__name__
    folder.mkdir(parents=True, exist_ok=True)
    with tf.Graph().as_default(), tf1.Session() as runner:
        tf1.set_random_seed(1)
        feeds: Feeds = {}
        step = tf1.train.GradientDescentOptimizer(0.1).minimize(train(feeds))
        runner.run([tf1.global_variables_initializer(), tf1.get_collection("start")])
        runner.run(step, feeds)
        tf1.train.Saver().save(runner, str(folder / "model"), write_state=False)
    with tf.Graph().as_default(), tf1.Session() as runner:
        answer = finish(network(tf.constant(IMAGES[:3]), False, 0.0))
        tf1.train.Saver().restore(runner, str(folder / "model"))
        np.save(folder / "x.npy", IMAGES[:3])
        np.save(folder / "y.npy", runner.run(answer))


write(towers, tf.identity)
tf1.disable_resource_variables()
tf1.disable_control_flow_v2()
write(queue, tf.identity)
write(flags, tf.nn.softmax)
