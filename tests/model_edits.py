"""Editing the members of a model file as a person or a faulty program might."""

import io
import json
from zipfile import ZipFile

import numpy as np

from pyrulefit import load

DAMAGED = "is cut short or damaged .*"
ARRAY_EDITS = {
    "negate": lambda a: -a,
    "reverse": lambda a: a[..., ::-1],
    "transpose": lambda a: a.T,
    "double": lambda a: 2 * a,
    "zero": lambda a: 0 * a,
    "shift": lambda a: a + 3,
    "shorten": lambda a: a[..., :-1],
    "drop a row": lambda a: a[1:],
    "add an axis": lambda a: a[..., None],
    "to float": lambda a: a.astype(float),
    "to text": lambda a: a.astype(str),
    "nan": lambda a: np.where(np.arange(a.size).reshape(a.shape) == a.size - 1, np.nan, a),
}
VALUE_EDITS = {
    bool: [lambda b: not b],
    int: [lambda n: -1 - n, lambda n: n + 1, lambda n: n + 1000, lambda n: n + 0.5, str],
    float: [lambda x: -x, lambda x: x + 1, lambda x: 0, lambda x: np.inf, str],
    str: [lambda s: s + "?", lambda s: 1],
    list: [lambda a: a[::-1], lambda a: a[1:], lambda a: a + a[:1], lambda a: []],
    dict: [lambda d: dict(list(d.items())[1:]), lambda d: d | {"added": 1}],
    type(None): [lambda _: 1, lambda _: "?"],
}


def read_members(path):
    """The document under "model", and each array under its name."""
    with np.load(path) as archive:
        arrays = {name: archive[name] for name in archive if name != "model.json"}
        return arrays | {"model": json.loads(archive["model.json"])}


def load_members(members, folder):
    """Write the members with right checksums, and open the file. Bytes are written as they are."""
    with ZipFile(folder / "model.rulefit", "w") as archive:
        for name, value in members.items():
            if name == "model":
                archive.writestr("model.json", json.dumps(value))
            elif isinstance(value, bytes):
                archive.writestr(f"{name}.npy", value)
            else:
                np.save(file := io.BytesIO(), value)
                archive.writestr(f"{name}.npy", file.getvalue())
    return load(folder / "model.rulefit")


def edited(node, keys, edit):
    """A copy in which the part under these keys is edited, or replaced if ``edit`` is a value."""
    if not keys:
        return edit(node) if callable(edit) else edit
    copy = node.copy()
    copy[keys[0]] = edited(node[keys[0]], keys[1:], edit)
    return copy


def random_edit(members, generator):
    """The keys of a random array or part of the document, and an edit that suits its type."""

    def choose(options):
        return list(options)[generator.integers(len(options))]

    if generator.random() < 0.4:
        return [choose(sorted(members.keys() - {"model"}))], choose(ARRAY_EDITS.values())
    keys, node = ["model"], members["model"]
    while isinstance(node, dict | list) and node and (len(keys) == 1 or generator.random() < 0.8):
        keys.append(choose(node if isinstance(node, dict) else range(len(node))))
        node = node[keys[-1]]
    return keys, choose([*VALUE_EDITS[type(node)], lambda _: None])
