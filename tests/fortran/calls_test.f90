! Each call of the module, against closed forms.
program calls_test
  use, intrinsic :: iso_fortran_env, only: sp => real32, dp => real64
  use qferry
  implicit none
  real(dp) :: x(5, 2)
  character(200) :: message
  integer :: stat, i

  x = reshape([(0.3_dp*i - 1, i=1, 10)], shape(x))
  call test_states()
  call test_measurements()
  call test_kernel_methods()
  call test_mistakes()
  print "(a)", "all passed"

contains

  subroutine expect(is_right, what)
    logical, intent(in) :: is_right
    character(*), intent(in) :: what

    if (.not. is_right) error stop "failed: "//what
  end subroutine

  subroutine expect_failure(status, cause)
    integer, intent(in) :: status
    character(*), intent(in) :: cause

    call expect(stat == status .and. index(message, cause) > 0, cause//", but "//trim(message))
  end subroutine

  subroutine test_states()
    complex(dp) :: states(5, 4), wide(7, 8), none(0, 4)
    complex(sp) :: padded(1, 4)

    call qferry_encode(x, qferry_encoding("angle"), states)
    call expect(all(abs(states(:, 2) - sin(x(:, 1))*cos(x(:, 2))) < 1e-14), "angle")
    wide = 9
    call qferry_encode(x(2:4, :), qferry_encoding("angle  "), wide(3:5, 1:8:2))
    call expect(all(abs(wide(3:5, 1:8:2) - states(2:4, :)) < 1e-14), "sections")
    call expect(count(abs(wide - 9) < 1e-14) == 56 - 12, "nothing beside a section is written")
    call qferry_encode(reshape([1.0, 5.0], [1, 2]), qferry_encoding("amplitude pad_with=5"), padded)
    call expect(all(abs(padded(1, :) - [1, 5, 5, 5]/sqrt(76.0)) < 1e-6), "an option, in single precision")
    call qferry_encode(x(1:0, :), qferry_encoding("angle"), none)
  end subroutine

  subroutine test_measurements()
    real(dp) :: values(5, 2), turns(5)
    type(qferry_encoding) :: circuit

    call qferry_expectation(x, qferry_encoding("angle"), ["Z0     ", "X1 - Z0"], values)
    call expect(all(abs(values(:, 1) - cos(2*x(:, 1))) < 1e-14), "Z0")
    call expect(all(abs(values(:, 2) - sin(2*x(:, 2)) + values(:, 1)) < 1e-14), "a sum")

    call qferry_read_circuit("input float a0; input float w; qubit[2] q; ry(a0 * w) q[1];", circuit, features="a")
    call qferry_probabilities(x(:, 2:2), circuit, [1], values, weights=reshape([3.0_dp], [1, 1]))
    call expect(all(abs(values(:, 2) - sin(1.5*x(:, 2))**2) < 1e-14), "a circuit's probabilities")
    call qferry_free(circuit)

    call qferry_read_circuit("qubit[2] q; cx q[0], q[1];", circuit, start="angle")
    call qferry_expectation(x, circuit, ["Z1"], values(:, 1:1))
    turns = cos(2*x(:, 1))*cos(2*x(:, 2))
    call expect(all(abs(values(:, 1) - turns) < 1e-14), "a circuit with a start")
    call qferry_free(circuit)
  end subroutine

  subroutine test_kernel_methods()
    real(dp) :: kernel(5, 2), a(4, 2), b(2, 1)
    integer :: j

    call qferry_fidelity_kernel(x, qferry_encoding("angle"), kernel, others=x(4:5, :))
    do j = 1, 2
      call expect(all(abs(kernel(:, j) - (cos(x(:, 1) - x(3 + j, 1))*cos(x(:, 2) - x(3 + j, 2)))**2) < 1e-13), &
                  "fidelities")
    end do
    a(1:2, :) = reshape([4, 2, -7, 10], [2, 2])
    b(:, 1) = [8, 22]
    call qferry_cholesky(a(1:2, :))
    call expect(all(abs(a(1:2, :) - reshape([2, 1, -7, 3], [2, 2])) < 1e-14), "the lower factor")
    call qferry_cholesky_solve(a(1:2, :), b)
    call expect(all(abs(b(:, 1) - [1, 2]) < 1e-14), "the solution")
  end subroutine

  subroutine test_mistakes()
    complex(dp) :: states(5, 2)
    real(dp) :: zeros(5, 2)
    type(qferry_encoding) :: circuit

    zeros = 0
    zeros(1:2, 1) = 1
    call qferry_encode(zeros, qferry_encoding("amplitude"), states, stat=stat, errmsg=message)
    call expect_failure(qferry_bad_row, "row 2: all values are zero")
    call qferry_encode(x(1:5:2, :), qferry_encoding("amplitude"), states(1:3, :), stat=stat, errmsg=message)
    call expect_failure(qferry_invalid_argument, "skips rows")
    call qferry_encode(x(:, 2:1:-1), qferry_encoding("amplitude"), states, stat=stat, errmsg=message)
    call expect_failure(qferry_invalid_argument, "runs backwards")
    call qferry_encode(x, qferry_encoding("amplitude"), states, device="check:0", stat=stat, errmsg=message)
    call expect_failure(qferry_invalid_argument, "is a host pointer")
    call qferry_read_circuit("qubit q; h r;", circuit, stat=stat, errmsg=message)
    call expect_failure(qferry_invalid_argument, "line 1")
    call qferry_encode(x, circuit, states, stat=stat, errmsg=message)
    call expect_failure(qferry_invalid_argument, "needs a circuit or an encoding")
    call qferry_cholesky(zeros, stat=stat, errmsg=message)
    call expect_failure(qferry_invalid_argument, "not square")
    call qferry_cholesky(zeros(1:2, :), stat=stat, errmsg=message)
    call expect_failure(qferry_not_positive_definite, "order 2")
    call qferry_encode(x, qferry_encoding("amplitude"), states, stat=stat)
    call expect(stat == qferry_ok, "a success sets stat")
  end subroutine
end program
