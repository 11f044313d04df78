"""Kernel regression: one estimate, or a sequential ensemble of them."""
