"""Searches over integer weights. They know nothing of models, labels or files."""
