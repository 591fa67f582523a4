! Learns a function of two variables with a quantum kernel, and tests it on new points.
program regression
  use, intrinsic :: iso_fortran_env, only: real64
  use qferry
  implicit none
  integer, parameter :: known = 200, new = 50
  real(real64) :: x(known, 2), weights(known, 1), kernel(known, known), y(new, 2), overlaps(new, known)
  type(qferry_encoding) :: encoding
  integer :: i

  call random_init(repeatable=.true., image_distinct=.false.)
  call random_number(x)
  call random_number(y)
  encoding = qferry_encoding("angle")

  call qferry_fidelity_kernel(x, encoding, kernel)
  do i = 1, known
    kernel(i, i) = kernel(i, i) + 1e-8_real64  ! a ridge, since the matrix is of low rank
  end do
  weights(:, 1) = wanted(x)
  call qferry_cholesky(kernel)
  call qferry_cholesky_solve(kernel, weights)

  call qferry_fidelity_kernel(y, encoding, overlaps, others=x)
  print "(a, f8.6)", "The largest error is ", maxval(abs(matmul(overlaps, weights(:, 1)) - wanted(y)))

contains

  function wanted(points)
    real(real64), intent(in) :: points(:, :)
    real(real64) :: wanted(size(points, 1))

    wanted = sin(2*points(:, 1))*cos(points(:, 2))**2
  end function
end program
