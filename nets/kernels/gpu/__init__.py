"""The ORNN's kernel for CUDA, compiled by Triton. Its speed is unmeasured."""
