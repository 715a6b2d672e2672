"""From a run's claims to a proof file. A mistake here makes a proof that is rejected, and never a false one."""

from exactml.solver.recording.recorder import Recorder

__all__ = ["Recorder"]
