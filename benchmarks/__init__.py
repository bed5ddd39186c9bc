"""The measurements behind the manual's figures. Run each from the repository's root, as `python -m benchmarks.NAME`."""

import os

# The figures are for one core, and these libraries size their pools of threads when they are imported.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
