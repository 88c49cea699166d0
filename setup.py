"""Install the offline tool with pip; the metadata is in pyproject.toml. colcon uses CMake."""

from setuptools import setup

# The default, build/, is also colcon's.
setup(options={'build': {'build_base': '.build/pip'}})
