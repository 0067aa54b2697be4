"""Drives, the solver and the equation's residual."""
