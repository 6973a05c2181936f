"""Writes tiny models whose state depends on how they are loaded, with TensorFlow 2.19.

Run it in this folder. Each takes x, of three numbers unless it says otherwise, and gives y.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf

tf1 = tf.compat.v1
FOLDER = Path("loading")


def first_style(build: Callable[[Any, Any], dict[str, Any]]) -> None:
    with tf.Graph().as_default(), tf1.Session() as runner:
        x = tf1.placeholder(tf.float32, [3], "x")
        parts = build(runner, x)
        inputs, y = {"x": x, **parts.get("inputs", {})}, tf.identity(parts["y"], "y")
        signatures = {"serving_default": tf1.saved_model.predict_signature_def(inputs, {"y": y})}
        builder = tf1.saved_model.Builder(str(FOLDER / build.__name__))
        builder.add_meta_graph_and_variables(
            runner, ["serve"], signatures, main_op=parts.get("main_op"), strip_default_attrs=True
        )
        builder.save()


@first_style
def two_savers(runner: tf.compat.v1.Session, x: tf.Tensor) -> dict[str, Any]:
    """y is 2x. A saver that the loader does not run would make it 5x."""
    w, other = tf1.Variable(2.0, name="w"), tf1.Variable(5.0, name="other")
    tf1.train.Saver({"other": w})
    runner.run([w.initializer, other.initializer])
    return {"y": x * w}


@first_style
def main_op(runner: tf.compat.v1.Session, x: tf.Tensor) -> dict[str, Any]:
    """The checkpoint says 5x, and the main op makes it 2x plus a random number."""
    w, noise = tf1.Variable(2.0, name="w"), tf1.Variable(tf.random.uniform([]), name="noise")
    runner.run([w.assign(5.0), noise.initializer])
    return {"y": x * w + noise, "main_op": tf1.global_variables_initializer()}


@first_style
def fed_state(_: tf.compat.v1.Session, x: tf.Tensor) -> dict[str, Any]:
    """y is x + 2·state, and state is a constant that callers feed."""
    state = tf.zeros([3], name="state")
    return {"y": x + 2 * state, "inputs": {"state": state}}


@first_style
def fed_inside(runner: tf.compat.v1.Session, x: tf.Tensor) -> dict[str, Any]:
    """y is x times `scale` times the length of `found`. Callers feed both inner tensors."""
    length = tf1.Variable(2, name="length")
    runner.run(length.initializer)
    inputs = {"found": tf.zeros([length], name="found"), "scale": tf.sqrt(4.0, "scale")}
    count = tf.cast(tf.size(inputs["found"]), tf.float32)
    return {"y": x * inputs["scale"] * count, "inputs": inputs}


@first_style
def fed_twins(_: tf.compat.v1.Session, x: tf.Tensor) -> dict[str, Any]:
    """y sums three equal transposes and two equal constants. Callers feed one of each."""
    column = tf.reshape(x, [3, 1])
    rows = [tf.transpose(column, name=name) for name in ("first_twin", "second_twin", "row")]
    ones = [tf.constant([1.0] * 300, name=name) for name in ("ones", "ones_after")]
    y = tf.add_n(rows)[0] + tf.add_n([x[0] * one for one in ones])[:3]
    return {"y": y, "inputs": {"row": rows[2], "ones": ones[0]}}


def look_up(table: tf.lookup.experimental.MutableHashTable, x: tf.Tensor) -> tf.Tensor:
    return table.lookup(tf.cast(x, tf.int64))


@first_style
def saved_table(runner: tf.compat.v1.Session, x: tf.Tensor) -> dict[str, Any]:
    """The checkpoint holds a table, and no variable."""
    table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, -1.0, name="prices")
    runner.run(table.insert(tf.constant([1], tf.int64), [10.0]))
    return {"y": look_up(table, x)}


@first_style
def filled_table(runner: tf.compat.v1.Session, x: tf.Tensor) -> dict[str, Any]:
    """The main op fills a table from a variable, which the checkpoint sets to 10."""
    price = tf1.Variable([0.0], name="price")
    table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, -1.0, checkpoint=False)
    runner.run(price.assign([10.0]))
    fill = table.insert(tf.constant([1], tf.int64), price)
    return {"y": look_up(table, x), "main_op": tf.group(fill)}


@first_style
def counted_loads(runner: tf.compat.v1.Session, x: tf.Tensor) -> dict[str, Any]:
    """The main op adds one to the variable that the checkpoint holds."""
    loads = tf1.Variable(1.0, name="loads")
    runner.run(loads.initializer)
    return {"y": x * loads, "main_op": tf.group(loads.assign_add(1.0))}


def guarded_by_variables(runner: tf.compat.v1.Session, x: tf.Tensor) -> dict[str, Any]:
    """y is 2x. Two conditions that variables decide keep w from being written."""
    training, step = tf1.Variable(False, name="training"), tf1.Variable(7, name="step")
    w = tf1.Variable(2.0, name="w")
    runner.run(tf1.global_variables_initializer())

    def warm_up() -> tf.Tensor:
        return tf.cond(step < 5, lambda: x * w.assign_add(2.0), lambda: x * w)

    return {"y": tf.cond(training, lambda: x * w.assign_add(1.0), warm_up)}


@first_style
def flags_of_ifs(runner: tf.compat.v1.Session, x: tf.Tensor) -> dict[str, Any]:
    return guarded_by_variables(runner, x)


@first_style
def flags_of_switches(runner: tf.compat.v1.Session, x: tf.Tensor) -> dict[str, Any]:
    tf1.disable_control_flow_v2()
    parts = guarded_by_variables(runner, x)
    tf1.enable_control_flow_v2()
    return parts


def second_style(
    name: str, module: tf.Module, function: Callable[[Any], Any], dtype: tf.DType = tf.float32
) -> None:
    module.serve = tf.function(function, [tf.TensorSpec([3], dtype, "x")], autograph=False)
    signatures = {} if name == "no_signature" else {"serving_default": module.serve}
    tf.saved_model.save(module, str(FOLDER / name), signatures)
    (FOLDER / name / "fingerprint.pb").unlink()


def write_loop() -> None:
    """y is 8x, by a variable that a branch reads inside a loop."""
    module = tf.Module()
    module.w = tf.Variable(2.0, name="w")

    def step(i: tf.Tensor, y: tf.Tensor) -> tuple[Any, Any]:
        return i + 1, tf.cond(i < 3, lambda: y * module.w, lambda: y)

    second_style("loop", module, lambda x: tf.while_loop(lambda i, _: i < 4, step, (0, x))[1])


def write_no_signature() -> None:
    module = tf.Module()
    module.w = tf.Variable(2.0, name="w")
    second_style("no_signature", module, lambda x: x * module.w)


def write_vocabulary() -> None:
    """x is three words, which a table from an asset turns into rows of a variable."""
    words = Path("words.txt")
    words.write_text("a\nb\n")
    module = tf.Module()
    module.rows = tf.Variable([1.0, 2.0], name="rows")
    contents = tf.lookup.TextFileInitializer(str(words), tf.string, -2, tf.int64, -1)
    module.table = tf.lookup.StaticHashTable(contents, 0)
    second_style("vocabulary", module, lambda x: tf.gather(module.rows, module.table[x]), tf.string)
    words.unlink()


def write_training_run() -> None:
    """y is 2x, as an event file and a checkpoint with no .meta file."""
    folder = FOLDER / "training_run"
    with tf.Graph().as_default() as graph, tf1.Session() as runner:
        w = tf1.Variable(2.0, name="w")
        tf.multiply(tf1.placeholder(tf.float32, [3], "x"), w, "y")
        tf1.summary.FileWriter(str(folder), graph).close()
        next(folder.iterdir()).rename(folder / "events.out.tfevents.1")
        runner.run(w.initializer)
        saver = tf1.train.Saver(save_relative_paths=True)
        saver.save(runner, str(folder / "model"), write_meta_graph=False, write_state=False)


write_loop()
write_no_signature()
write_vocabulary()
write_training_run()
