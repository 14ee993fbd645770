"""The same as `easyfirst train`. Run it with --help for the settings."""

from easyfirst.cli.main import run

if __name__ == "__main__":
    run("train")
