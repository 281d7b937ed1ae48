"""Speed and memory benchmarks, some against baseline libraries.

A benchmark is one module here with a docstring and `run_benchmark(data_directory)`: see `ease.py`.
"""
