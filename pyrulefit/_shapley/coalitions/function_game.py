"""The game of a model that can only be asked for predictions."""

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._shapley.approaches.approach import Sampler
from pyrulefit._shapley.approaches.completions import Completion
from pyrulefit._shapley.coalitions.game import Game
from pyrulefit._shapley.coalitions.term_game import TermGame
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.inputs import ShapleyInputs


class FunctionGame(Game):
    def _worth(self, known: Mask, rows: slice, completion: Completion) -> Floats:
        return completion.function_means(self.inputs.predict, self.inputs.x[rows], known)


def game_of(inputs: ShapleyInputs, players: Players, sampler: Sampler) -> Game:
    return (FunctionGame if inputs.term_sum is None else TermGame)(inputs, players, sampler)
