"""From a run's claims to a proof file. A mistake here gives a rejected proof, never a false one."""

from exactml.solver.recording.recorder import Recorder, check_path

__all__ = ["Recorder", "check_path"]
