"""Two ranks put to the same bytes. With an argument, a fence orders them."""

import sys

from mpi4py import MPI

rank = MPI.COMM_WORLD.rank
win = MPI.Win.Allocate(64, comm=MPI.COMM_WORLD)
data = bytes(64)
win.Fence()
if rank == 0:
    win.Put(data, 1)
if len(sys.argv) > 1:
    win.Fence()
if rank == 1:
    win.Put(data, 1)
win.Fence()
win.Free()
