#!/usr/bin/env python3
"""Optimizes and converts seeded random ONNX graphs, and holds the results against the engines.

    build/engines/bin/python tests/conformance/random_graphs.py build/grapnel [--count N]

A graph that fails is printed, once it is cut down to the nodes that it needs for that.
"""

import argparse
import copy
import sys
from collections.abc import Iterator
from pathlib import Path

from nets import Net
from random_nets import random_net
from real_engines import Fault, Refusal, check_conversion, check_optimization

# The one reason for which these graphs may be refused.
OPEN_SIZES = "--input-shape"


def outcome_of(binary: Path, net: Net) -> str:
    """Empty where all is well."""
    for check in (check_optimization, check_conversion):
        try:
            check(binary, net)
        except (Fault, Refusal) as fault:
            return OPEN_SIZES if OPEN_SIZES in str(fault) else f"{check.__name__}: {fault}"
    return ""


def smaller(net: Net) -> Iterator[Net]:
    """Each lacks one of the nodes that nothing reads."""
    read = {name for node in net.graph.node for name in node.input}
    for index, node in enumerate(net.graph.node):
        if read.isdisjoint(node.output) and len(net.graph.node) > 1:
            part = copy.deepcopy(net)
            del part.graph.node[index]
            part.shown = [name for name in part.shown if name not in node.output]
            yield part


def cut_down(binary: Path, net: Net, fault: str) -> str:
    for part in smaller(net):
        if (own := outcome_of(binary, part)) not in ("", OPEN_SIZES):
            return cut_down(binary, part, own)
    return f"{net}\n{fault}\n"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    options = parser.parse_args()

    failed = refused = 0
    for seed in range(options.first, options.first + options.count):
        net = random_net(seed)
        if (outcome := outcome_of(options.binary, net)) == OPEN_SIZES:
            refused += 1
        elif outcome:
            failed += 1
            print(f"Seed {seed}:\n{cut_down(options.binary, net, outcome)}", flush=True)
    print(f"{options.count} graphs, {refused} need their sizes to convert, {failed} failed")
    return 1 if failed or refused > options.count / 2 else 0


if __name__ == "__main__":
    sys.exit(main())
