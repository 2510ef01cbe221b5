"""What is particular to the CPU, CUDA or OpenCL."""
