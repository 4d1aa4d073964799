"""A model as the cone program that a solver sees: its blocks, its dual, its file, its picture."""

from robustslope.formulation.blocks import Block
from robustslope.formulation.pictures import plot_sorting_network
from robustslope.formulation.program import ConeProgram, cone_program

__all__ = ["Block", "ConeProgram", "cone_program", "plot_sorting_network"]
