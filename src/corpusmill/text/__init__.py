"""Kernels over Arrow's UTF-8 buffers. Nothing here does I/O."""
