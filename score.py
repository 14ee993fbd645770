"""The same as `easyfirst score`. Run it with --help for the settings."""

from easyfirst.cli.main import run

if __name__ == "__main__":
    run("score")
