import os

# Test processes share the cores, and BLAS threads that spin while waiting would slow them all.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
