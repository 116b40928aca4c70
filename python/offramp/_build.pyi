# The module itself is written by the build.
VERSION: str
TORCH_VERSION: str
