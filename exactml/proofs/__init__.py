"""Proof files and their checker. It shares no logic with the solver; docs/proofs.md is its specification."""
