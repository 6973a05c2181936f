"""Writes the models in tflite/, with the converter of TensorFlow 2.19 and tf-keras.

Beside each lie an input and what the reference kernels of its interpreter made of that.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
import tensorflow as tf
import tf_keras as keras

Converter: TypeAlias = tf.lite.TFLiteConverter
Kernels: TypeAlias = tf.lite.experimental.OpResolverType

FOLDER = Path(__file__).with_name("tflite")
random = np.random.default_rng(0)
keras.utils.set_random_seed(0)


def floats(*shape: int) -> np.ndarray:
    return random.uniform(-1, 1, shape).astype(np.float32)


def converter_of(function: Callable[[tf.Tensor], tf.Tensor], *shape: int) -> Converter:
    module = tf.Module()
    module.serve = tf.function(lambda x: {"y": function(x)})
    concrete = module.serve.get_concrete_function(tf.TensorSpec(shape, name="x"))
    return tf.lite.TFLiteConverter.from_concrete_functions([concrete], module)


def to_half(converter: Converter) -> Converter:
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.target_spec.supported_types = [tf.float16]
    return converter


def to_integers(converter: Converter, *shape: int) -> Converter:
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([floats(*shape)] for _ in range(8))
    return converter


def save(name: str, converter: Converter, kernels: Kernels | None = Kernels.BUILTIN_REF) -> None:
    model = converter.convert()
    (FOLDER / f"{name}.tflite").write_bytes(model)
    if kernels is None:
        return
    interpreter = tf.lite.Interpreter(
        model_content=model,
        experimental_op_resolver_type=kernels,
    )
    interpreter.allocate_tensors()
    (given,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    x = floats(*given["shape"])
    interpreter.set_tensor(given["index"], x)
    interpreter.invoke()
    np.save(FOLDER / f"{name}.x.npy", x)
    np.save(FOLDER / f"{name}.y.npy", interpreter.get_tensor(result["index"]))


FILTERS = [floats(3, 3, 4, 4) for _ in range(2)]
WEIGHTS = [floats(3, 3, 4, 1), floats(4), floats(2, 2, 4, 4), floats(8, 5)]


def channels_first(x: tf.Tensor) -> tf.Tensor:
    """As converters from ONNX leave a network: each convolution between two transposes."""
    for weights in FILTERS:
        x = tf.pad(x, [[0, 0], [0, 0], [1, 1], [1, 1]])
        x = tf.nn.conv2d(tf.transpose(x, [0, 2, 3, 1]), weights, 1, "VALID")
        x = tf.transpose(x, [0, 3, 1, 2])
        x = tf.concat([x[:, :2], tf.sigmoid(x[:, 2:])], 1)
    return x


def classifier(x: tf.Tensor) -> tf.Tensor:
    depthwise, bias, _, dense = WEIGHTS
    stem = tf.nn.relu6(tf.nn.conv2d(x, FILTERS[0], 2, "SAME") + bias)
    x = tf.nn.depthwise_conv2d(stem, depthwise, [1, 1, 1, 1], "SAME") + stem
    x = tf.concat([tf.nn.max_pool2d(x, 2, 2, "SAME"), tf.nn.avg_pool2d(x, 3, 2, "SAME")], 3)
    return tf.nn.softmax(tf.reduce_mean(x * tf.sigmoid(x), [1, 2]) @ dense)


def decoder(x: tf.Tensor) -> tf.Tensor:
    x = tf.nn.conv2d_transpose(x, WEIGHTS[2], [1, 12, 12, 4], 2)
    x = tf.image.resize(tf.nn.leaky_relu(x), [5, 7])
    return tf.nn.depth_to_space(tf.nn.gelu(x), 2)


def with_island(x: tf.Tensor) -> tf.Tensor:
    return tf.nn.conv2d(tf.sin(tf.nn.conv2d(x, FILTERS[0], 1, "SAME")), FILTERS[1], 1, "SAME")


def loop(x: tf.Tensor) -> tf.Tensor:
    return tf.while_loop(lambda y: tf.reduce_sum(y) < 9, lambda y: [abs(y) + 1], [x])[0]


def rare_ops(x: tf.Tensor) -> tf.Tensor:
    """The ops that no conversion makes, with their results in one row."""
    a, b, c, _ = tf.unstack(x[0], axis=2)
    values, places = tf.math.top_k(a, 3)
    above = a > b
    found = tf.where(above)
    batched = tf.space_to_batch(x, [2, 3], [[1, 1], [0, 3]])
    results = [
        tf.add_n([a, b, c]),
        tf.atan2(a, b),
        tf.stack([a, b], axis=1),
        values,
        tf.one_hot(places, 6, 2.0, -1.0, axis=1),
        tf.compat.v1.where(above[:, 0], a, c),
        tf.reduce_all(a > -0.8, axis=0),
        tf.reduce_any(a > 0.8, axis=1),
        tf.gather_nd(c, found),
        tf.raw_ops.SparseToDense(
            sparse_indices=found,
            output_shape=np.int64([6, 6]),
            sparse_values=tf.gather_nd(b, found),
            default_value=1.0,
        ),
        tf.zeros_like(tf.gather_nd(b, found)),
        tf.reverse(x, [2]),
        tf.slice(x, [0, 1, 2, 0], [1, -1, 3, 2]),
        x[0, ..., None, ::-2],
        tf.pad(a, [[2, 6], [0, 1]], "SYMMETRIC"),
        batched,
        tf.batch_to_space(tf.abs(batched), [3, 2], [[0, 1], [2, 0]]),
        tf.nn.local_response_normalization(x, 1, 2.0, 0.3, 0.75),
        tf.math.l2_normalize(x, -1),
        tf.math.squared_difference(a, c),
        tf.math.floordiv(a * 9, 2.0),
        tf.maximum(tf.minimum(b, 1.0), 0.0),
    ]
    return tf.concat([tf.reshape(tf.cast(y, tf.float32), [-1]) for y in results], 0)


FOLDER.mkdir(exist_ok=True)
IMAGE = (1, 6, 6, 4)
save("transposed", converter_of(channels_first, 1, 4, 6, 6))
save("half", to_half(converter_of(channels_first, 1, 4, 6, 6)))
save("classifier", converter_of(classifier, *IMAGE))
save("integer", to_integers(converter_of(classifier, *IMAGE), *IMAGE))
save("decoder", converter_of(decoder, *IMAGE))
save("island", to_integers(converter_of(with_island, *IMAGE), *IMAGE))
save("loop", converter_of(loop, 3))

recurrent = keras.Sequential([keras.Input((3, 4), batch_size=1), keras.layers.LSTM(4)])
save("lstm", to_half(tf.lite.TFLiteConverter.from_keras_model(recurrent)), kernels=None)
flex = converter_of(lambda x: tf.math.erf(tf.math.log_softmax(x)), 1, 4)
flex.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
save("flex", flex, kernels=None)
# The reference kernel of the local response norm leaves out the last channel of its window.
save("rare_ops", converter_of(rare_ops, *IMAGE), Kernels.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
