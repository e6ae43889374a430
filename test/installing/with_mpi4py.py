# SPDX-License-Identifier: BSD-3-Clause
"""Windows and messages through mpi4py. Rank 0 prints "done" if every rank's values were right."""
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
left, right = (rank - 1) % size, (rank + 1) % size


def put_and_get():
    cells = array("d", [0.0] * 100_000)
    window = MPI.Win.Create(cells, cells.itemsize, comm=world)
    sent, fetched = array("d", [rank + 0.5] * len(cells)), array("d", cells)
    window.Fence()
    window.Put(sent, right)
    window.Fence()
    window.Get(fetched, right)
    window.Fence()
    assert set(cells) == {left + 0.5} and set(fetched) == {rank + 0.5}
    window.Free()


def draw_tickets(each=100):
    window = MPI.Win.Allocate(8, 8, comm=world)
    window.Lock_all()
    memoryview(window.tomemory()).cast("q")[0] = 0
    window.Sync()
    world.Barrier()
    tickets, ticket = [], array("q", [0])
    for _ in range(each):
        window.Fetch_and_op(array("q", [1]), ticket, 0)
        window.Flush(0)
        tickets.append(ticket[0])
    window.Unlock_all()
    assert sorted(world.allreduce(tickets)) == list(range(each * size))
    window.Free()


def pass_objects():
    """mpi4py receives an object of unknown size with a matched probe."""
    for length in (1, 1_000_000):
        assert world.sendrecv(str(rank) * length, right, source=left) == str(left) * length


put_and_get()
draw_tickets()
pass_objects()
world.Barrier()
if rank == 0:
    print("done")
