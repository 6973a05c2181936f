"""Writes the tiny models that the tests read, with TensorFlow 2.19. Run it in this folder."""

import tensorflow as tf

tf1 = tf.compat.v1


def write_saved_model() -> None:
    """serving_default gives x * [1, 2, 3]; count adds to a variable."""
    module = tf.Module()
    module.factors = tf.Variable([1.0, 2.0, 3.0], name="factors")
    module.calls = tf.Variable(7.0, name="calls")
    x = tf.TensorSpec([3], name="x")
    signatures = {
        "serving_default": tf.function(lambda x: x * module.factors).get_concrete_function(x),
        "count": tf.function(lambda x: x * module.calls.assign_add(1)).get_concrete_function(x),
    }
    tf.saved_model.save(module, "saved_model", signatures)


def write_checkpoint() -> None:
    """y is x * [1, 2, 3, 4], negated in training. The factors lie in two slices and two files."""
    with tf.Graph().as_default():
        x = tf1.placeholder(tf.float32, [4], name="x")
        training = tf1.placeholder(tf.bool, [], name="is_training")
        with tf1.device(lambda op: "/cpu:1" if "part_1" in op.name else "/cpu:0"):
            factors = tf1.get_variable(
                "factors",
                initializer=tf.constant([1.0, 2.0, 3.0, 4.0]),
                partitioner=tf1.fixed_size_partitioner(2),
                use_resource=False,
            )
        product = tf.multiply(x, factors, name="product")
        tf.identity(tf1.cond(training, lambda: -product, lambda: product), name="y")
        saver = tf1.train.Saver(sharded=True, save_relative_paths=True)
        with tf1.Session(config=tf1.ConfigProto(device_count={"CPU": 2})) as runner:
            runner.run(tf1.global_variables_initializer())
            tf.io.gfile.makedirs("checkpoint")
            saver.save(runner, "checkpoint/model")


write_saved_model()
tf1.disable_control_flow_v2()
write_checkpoint()
