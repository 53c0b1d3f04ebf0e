"""The processes: a supervisor, and the matcher and workers that it forks."""

import os

# One thread each: the processes are the parallelism, and only a process without threads forks safely.
# The libraries read these once, when they are imported.
for _variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[_variable] = "1"
os.environ["OPENCV_LOG_LEVEL"] = "OFF"
