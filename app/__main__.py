"""`python -m bonspiel`."""

from bonspiel.cli import main

if __name__ == "__main__":
    main()
