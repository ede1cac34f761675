"""What is known of the outcome (its family) and of how the rows were collected (the study)."""

from pyrulefit._families.binomial import Binomial
from pyrulefit._families.family import Family
from pyrulefit._families.gaussian import Gaussian

FAMILIES: dict[str, type[Family]] = {family.name: family for family in (Gaussian, Binomial)}
