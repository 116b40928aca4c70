# The module itself is written by the build.
VERSION: str
TORCH_VERSION: str  # Empty in a build without it.
OPENVINO_VERSION: str
OPENVINO_LIBRARY: str  # Empty unless it is that of the Python package.
