"""The built-in equations."""
