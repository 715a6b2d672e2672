"""What passes between the server and a worker while it solves: progress one way, a stop the other."""

import json
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from exactml.estimators.fitting.results import FitProgress
from exactml.problems.results import Progress


class Channel:
    """Files in `folder`: they need no lock that a killed worker could keep. A quick solve makes none."""

    def __init__(self, folder: Path) -> None:
        name = secrets.token_hex(8)
        self._progress, self._draft, self._stop, self.proof = (
            folder / f"{name}.{end}" for end in ("json", "tmp", "stop", "proof")
        )

    def report(self, progress: Progress | FitProgress) -> None:
        with suppress(OSError):  # a full disk is no reason to lose the solve
            self._draft.write_text(json.dumps(progress.to_dict(), default=np.generic.item))
            self._draft.replace(self._progress)

    def progress(self) -> dict[str, Any] | None:
        try:
            return json.loads(self._progress.read_bytes())
        except OSError:
            return None

    def stop(self) -> bool:
        """Tell the worker to stop, and return whether that could be done."""
        with suppress(OSError):
            self._stop.touch()
        return self.stopped()

    def stopped(self) -> bool:
        return self._stop.exists()

    def close(self) -> None:
        for path in (self._progress, self._draft, self._stop, self.proof):
            with suppress(OSError):
                path.unlink()
