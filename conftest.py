"""The examples in some docstrings need an optional extra. Without it, they are left out of the tests."""

from importlib.util import find_spec

collect_ignore_glob = [] if find_spec("transformers") and find_spec("accelerate") else ["src/easyfirst/hf*"]
