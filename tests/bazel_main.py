"""The entry point of Bazel's test targets. Bazel runs them side by side, so pytest need not."""

import sys

import pytest

sys.exit(pytest.main(["--numprocesses=0", "-p", "no:cacheprovider", *sys.argv[1:]]))
