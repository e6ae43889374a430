! Image 2 reads an element of image 1 while image 1 sets it. With an argument, a sync all orders the two.
program race
  implicit none
  integer :: cell[*], seen
  cell = 0
  sync all
  if (this_image() == 1) cell = 1
  if (command_argument_count() > 0) sync all
  if (this_image() == 2) seen = cell[1]
  sync all
end program
