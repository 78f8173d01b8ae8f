"""Whether a memory is still true after months of light use: python -m benchmarks.months FOLDER"""
