"""The set, its size and the parameters together, and a test of whether there is a community at all."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
