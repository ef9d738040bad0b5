"""The Python API. Import its names from `checkrein` itself."""
