"""`python -m dlgt`."""

from dlgt.cli.main import main

main()
