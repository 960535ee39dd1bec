"""Small patterns of nodes: plain operators, what the rewrites look for, and what they must not take for it."""

from tests.e2e.random_graphs.motifs import (  # noqa: F401 (importing them lists their motifs)
    control,
    elementwise,
    layers,
    layouts,
    movement,
    quantized,
    shapes,
    spelled_out,
)
from tests.e2e.random_graphs.motifs.catalogue import MOTIFS, draw_motif

__all__ = ["MOTIFS", "draw_motif"]
