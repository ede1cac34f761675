"""Let ``python -m pyrulefit`` run the command line."""

from pyrulefit._cli import main

if __name__ == "__main__":
    main(prog_name="pyrulefit")
