"""One output of a library's tree model, whose trees are read only if they are needed."""

from dataclasses import dataclass
from functools import cached_property
from types import ModuleType

from pyrulefit._shapley.trees.forest import Forest, Request


@dataclass(frozen=True)
class TreeModel:
    """The output is a constant plus ``sign`` times the sum of the requested trees."""

    library: ModuleType
    request: Request
    sign: int

    @cached_property
    def forest(self) -> Forest | None:
        """None if the model is not a constant plus a sum of trees that can be read."""
        forest = self.library.read(self.request)
        if forest is not None:
            forest.value *= self.sign
        return forest
