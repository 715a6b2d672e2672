"""Large graphs with a clear optimum: weak vertices, and then one spectral test."""

from exactml.solver.core.schedule import Steps
from exactml.solver.core.selection import Selection
from exactml.solver.core.state import SearchState


def search(selection: Selection, state: SearchState, general: object = None) -> Steps[bool]:
    """Return whether the proof is complete."""
    yield from ()
    return False
