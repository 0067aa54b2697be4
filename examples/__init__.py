"""The shipped examples; `okantk init` writes them out."""
