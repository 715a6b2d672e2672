"""Partitions into several parts, proven by searches for one part at a time.

`walks`, `prices` and `multipliers` only suggest. A mistake in any other module can make "optimal" wrong.
"""
