"""Designs, datasets and the files that users bring."""
