"""`python -m exactml`."""

from exactml.cli import main

main()
