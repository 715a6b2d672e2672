import gc
import weakref

import numpy as np

from exactml.parallel import memory


def test_a_large_cycle_is_freed(monkeypatch):
    monkeypatch.setattr(memory, "_settled", memory._held())
    gc.disable()
    try:
        with memory.released():
            cycle = [np.ones(16 << 20)]
            cycle.append(cycle)
            alive = weakref.ref(cycle[0])
            del cycle
            assert alive() is not None
        assert alive() is None and memory.peak() > 128 << 20
    finally:
        gc.enable()
