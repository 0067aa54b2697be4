"""`python -m okantk`."""

from okantk.cli import main

if __name__ == "__main__":
    main()
