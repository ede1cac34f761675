"""The public names, signatures and flags are those of public_api.txt.

Run this file to rewrite the list after an addition. No line of a release may be lost.
"""

import inspect
import re
from pathlib import Path

import pyrulefit
from pyrulefit._cli import main

PINNED = Path(__file__).with_name("public_api.txt")


def signature_lines(name, function):
    """A line for each parameter, so that a new option leaves the old lines as they are."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    positional = [p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]
    yield f"{name}({', '.join(positional)})"
    for p in parameters:
        if p.name not in positional or p.default is not p.empty:
            yield f"{name}: {p.name}" + ("" if p.default is p.empty else f"={p.default!r}")


def class_lines(name, cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("pyrulefit")]
    # Results are made by the package, so only the constructors of estimators are public.
    yield from signature_lines(name, cls) if hasattr(cls, "get_params") else [name]
    members = {key for base in own for key in vars(base) if not key.startswith(("_", "set_"))}
    for key in sorted(members):
        if inspect.isfunction(member := getattr(cls, key)):
            yield from signature_lines(f"{name}.{key}", member)
        elif isinstance(member, property):
            yield f"{name}.{key}"
    documented = inspect.getdoc(cls).partition("Attributes\n---")[2].partition("\n\n")[0]
    for keys in re.findall(r"^(\w[\w, ]*) : ", documented, re.MULTILINE):
        yield from (f"{name}.{key}" for key in keys.split(", ") if key not in members)


def module_lines(module):
    for key in sorted(module.__all__):
        name, member = f"{module.__name__}.{key}".removeprefix("pyrulefit."), getattr(module, key)
        if inspect.ismodule(member):
            yield from module_lines(member)
        else:
            yield from (class_lines if inspect.isclass(member) else signature_lines)(name, member)


def public_lines():
    yield from module_lines(pyrulefit)
    for name, command in sorted(main.commands.items()):
        yield f"pyrulefit {name}"
        for parameter in command.params:
            yield f"pyrulefit {name} {' '.join(parameter.opts + parameter.secondary_opts)}"


def test_the_public_surface_is_the_pinned_one():
    assert list(public_lines()) == PINNED.read_text(encoding="utf-8").splitlines()


def test_the_reference_page_has_every_public_name():
    page = (Path(__file__).parent.parent / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in pyrulefit.__all__ if f"::: pyrulefit.{name}\n" not in page] == []


if __name__ == "__main__":
    PINNED.write_text("\n".join(public_lines()) + "\n", encoding="utf-8")
