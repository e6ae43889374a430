! SPDX-License-Identifier: BSD-3-Clause
! OpenCoarrays makes a window for each allocation of a coarray.
program coarrays
    implicit none
    integer, allocatable :: cell[:]
    integer :: round, right

    right = mod(this_image(), num_images()) + 1
    do round = 1, 2000
        allocate (cell[*])
        cell = round + this_image()
        sync all
        if (cell[right] /= round + right) error stop 'wrong value'
        deallocate (cell)
    end do
    if (this_image() == 1) print '(a)', 'done'
end program
