"""Sweeps, checks of heuristics, and plots."""
