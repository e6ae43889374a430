! Diffusion on a periodic grid, split by rows among the images, so that every halo is strided.
! Each image also computes the whole grid alone and compares. Integers make the comparison exact.
program halo
    use, intrinsic :: iso_fortran_env, only: atomic_int_kind
    implicit none
    integer, parameter :: rows = 12, columns = 40, steps = 10
    integer, allocatable :: tile(:, :)[:], whole(:, :)
    integer(atomic_int_kind) :: images_right[*], tally
    integer :: below, first, step

    below = modulo(this_image(), num_images()) + 1
    first = (this_image() - 1) * rows
    whole = initial_grid(rows * num_images())
    allocate (tile(0:rows + 1, columns)[*])
    tile(1:rows, :) = whole(first + 1:first + rows, :)
    call atomic_define(images_right, 0)

    do step = 1, steps
        call exchange_halos()
        tile(1:rows, :) = diffused(tile(0:rows - 1, :), tile(1:rows, :), tile(2:rows + 1, :))
        whole = diffused(cshift(whole, -1, 1), whole, cshift(whole, 1, 1))
    end do

    if (all(tile(1:rows, :) == whole(first + 1:first + rows, :))) call atomic_add(images_right[1], 1)
    sync all
    if (this_image() == 1) then
        call atomic_ref(tally, images_right)
        if (tally /= num_images()) error stop 'some images have the wrong tile'
        print '(a)', '1 passed, 0 failed, 0 skipped'
    end if

contains

    ! One halo is put and the other is got.
    subroutine exchange_halos()
        sync all
        tile(0, :)[below] = tile(rows, :)
        tile(rows + 1, :) = tile(1, :)[below]
        sync all
    end subroutine

    pure function initial_grid(height) result(grid)
        integer, intent(in) :: height
        integer :: grid(height, columns), i
        grid = reshape([(modulo(i * 7919, 10007), i=1, size(grid))], shape(grid))
    end function

    ! Unequal weights and a modulus keep a misplaced value from fading away.
    pure function diffused(up, centre, down) result(next)
        integer, intent(in) :: up(:, :), centre(:, :), down(:, :)
        integer :: next(size(centre, 1), size(centre, 2))
        next = modulo(2 * up + 3 * down + 5 * cshift(centre, -1, 2) + 7 * cshift(centre, 1, 2) + centre, 10007)
    end function

end program
