"""Runs the command line for `python -m svmscore`."""

from svmscore.cli.main import main

if __name__ == "__main__":
    main()
