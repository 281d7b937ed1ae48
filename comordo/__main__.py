"""The entry point of `python -m comordo`."""

from comordo.cli import main

main()
