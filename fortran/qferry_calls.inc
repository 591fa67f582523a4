! The calls of one precision, `wp`, which qferry.f90 includes twice. Row i of an array is sample i.
! Each call returns when its work has ended. Its arrays are in the memory of `device`, by default "cpu".

  public :: qferry_encode, qferry_expectation, qferry_probabilities, qferry_fidelity_kernel, &
            qferry_cholesky, qferry_cholesky_solve

  interface qferry_encode
    module procedure encode
  end interface
  interface qferry_expectation
    module procedure expectation
  end interface
  interface qferry_probabilities
    module procedure probabilities
  end interface
  interface qferry_fidelity_kernel
    module procedure fidelity_kernel
  end interface
  interface qferry_cholesky
    module procedure cholesky
  end interface
  interface qferry_cholesky_solve
    module procedure cholesky_solve
  end interface

contains

  !> `states` has 2**qubits columns.
  subroutine encode(samples, encoding, states, weights, device, stream, stat, errmsg)
    real(wp), intent(in), target :: samples(:, :)
    complex(wp), intent(inout), target :: states(:, :)
    type(qferry_encoding), intent(in) :: encoding
    real(wp), intent(in), target, optional :: weights(:, :)
    character(*), intent(in), optional :: device
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(qferry_call) :: job
    type(call_texts), target :: texts

    call begin_call(job, texts, encoding, device, stream)
    job%results = complex_matrix(states)
    if (takes(job, samples, weights, stat, errmsg)) call report(c_states(job), stat, errmsg)
  end subroutine

  !> `values` has a column for each observable, such as "Z0 Z1" or "0.5 X0 - Z2".
  subroutine expectation(samples, encoding, observables, values, weights, device, stream, stat, errmsg)
    real(wp), intent(in), target :: samples(:, :)
    character(*), intent(in) :: observables(:)
    real(wp), intent(inout), target :: values(:, :)
    type(qferry_encoding), intent(in) :: encoding
    real(wp), intent(in), target, optional :: weights(:, :)
    character(*), intent(in), optional :: device
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(qferry_call) :: job
    type(call_texts), target :: texts
    character(len(observables) + 1, c_char), target :: words(size(observables))
    type(c_ptr) :: places(size(observables))
    integer :: i

    do i = 1, size(observables)
      words(i) = c_text(observables(i))
      places(i) = c_loc(words(i))
    end do
    call begin_call(job, texts, encoding, device, stream)
    job%results = real_matrix(values)
    if (takes(job, samples, weights, stat, errmsg)) call report(c_expectation(job, places, size(places)), stat, errmsg)
  end subroutine

  !> `values` has 2**size(qubits) columns. Qubits count from 0, and the first is bit 0 of an outcome.
  subroutine probabilities(samples, encoding, qubits, values, weights, device, stream, stat, errmsg)
    real(wp), intent(in), target :: samples(:, :)
    integer, intent(in) :: qubits(:)
    real(wp), intent(inout), target :: values(:, :)
    type(qferry_encoding), intent(in) :: encoding
    real(wp), intent(in), target, optional :: weights(:, :)
    character(*), intent(in), optional :: device
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(qferry_call) :: job
    type(call_texts), target :: texts

    call begin_call(job, texts, encoding, device, stream)
    job%results = real_matrix(values)
    if (takes(job, samples, weights, stat, errmsg)) call report(c_probabilities(job, qubits, size(qubits)), stat, errmsg)
  end subroutine

  !> kernel(i, j) is the fidelity of sample i with row j of `others`, or else of the samples.
  subroutine fidelity_kernel(samples, encoding, kernel, others, weights, device, stream, stat, errmsg)
    real(wp), intent(in), target :: samples(:, :)
    real(wp), intent(inout), target :: kernel(:, :)
    real(wp), intent(in), target, optional :: others(:, :)
    type(qferry_encoding), intent(in) :: encoding
    real(wp), intent(in), target, optional :: weights(:, :)
    character(*), intent(in), optional :: device
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(qferry_call) :: job
    type(call_texts), target :: texts

    call begin_call(job, texts, encoding, device, stream)
    job%others = real_matrix(others)
    job%results = real_matrix(kernel)
    if (takes(job, samples, weights, stat, errmsg)) call report(c_fidelity_kernel(job), stat, errmsg)
  end subroutine

  !> Overwrites the lower triangle of `a` with its factor.
  subroutine cholesky(a, device, stream, stat, errmsg)
    real(wp), intent(inout), target :: a(:, :)
    character(*), intent(in), optional :: device
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(qferry_matrix) :: m
    integer(c_int32_t) :: info(1)
    integer :: status
    character(80) :: cause

    m = real_matrix(a)
    if (.not. is_system(m, m, stat, errmsg)) return
    status = c_cholesky(c_text(device, "cpu"), c_stream(stream), real_type, "L", m%rows, m%data, m%ld, &
                        0_c_int64_t, 1_c_int64_t, info)
    call report(status, stat, errmsg)
    if (status /= qferry_ok) return
    if (info(1) == 0) return
    write (cause, "(a, i0, a)") "the leading minor of order ", info(1), " is not positive definite"
    call fail(qferry_not_positive_definite, trim(cause), stat, errmsg)
  end subroutine

  !> Overwrites `b` with x of A x = b, where `factor` is what qferry_cholesky has made of A.
  subroutine cholesky_solve(factor, b, device, stream, stat, errmsg)
    real(wp), intent(in), target :: factor(:, :)
    real(wp), intent(inout), target :: b(:, :)
    character(*), intent(in), optional :: device
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(qferry_matrix) :: m, sides
    integer :: status

    m = real_matrix(factor)
    sides = real_matrix(b)
    if (.not. is_system(m, sides, stat, errmsg)) return
    status = c_cholesky_solve(c_text(device, "cpu"), c_stream(stream), real_type, "L", m%rows, sides%cols, &
                              m%data, m%ld, 0_c_int64_t, sides%data, sides%ld, 0_c_int64_t, 1_c_int64_t)
    if (status == qferry_ok) status = c_sync(c_text(device, "cpu"), c_stream(stream))
    call report(status, stat, errmsg)
  end subroutine

  !> Completes the job. False, after a report, if it cannot be made.
  logical function takes(job, samples, weights, stat, errmsg)
    type(qferry_call), intent(inout) :: job
    real(wp), intent(in), target :: samples(:, :)
    real(wp), intent(in), target, optional :: weights(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    job%samples = real_matrix(samples)
    job%weights = real_matrix(weights)
    takes = are_plain([job%samples, job%others, job%weights, job%results], stat, errmsg)
  end function

  type(qferry_matrix) function real_matrix(a) result(matrix)
    real(wp), intent(in), target, optional :: a(:, :)

    matrix = qferry_matrix()
    if (.not. present(a)) return
    matrix = qferry_matrix(c_null_ptr, size(a, 1), size(a, 2), size(a, 1), real_type, "F")
    if (size(a, kind=c_int64_t) == 0) return
    matrix = matrix_at(c_loc(a(1, 1)), c_loc(a(min(2, size(a, 1)), 1)), c_loc(a(1, min(2, size(a, 2)))), &
                       shape(a, c_int64_t), storage_size(a)/8, real_type)
  end function

  type(qferry_matrix) function complex_matrix(a) result(matrix)
    complex(wp), intent(in), target, optional :: a(:, :)

    matrix = qferry_matrix()
    if (.not. present(a)) return
    matrix = qferry_matrix(c_null_ptr, size(a, 1), size(a, 2), size(a, 1), complex_type, "F")
    if (size(a, kind=c_int64_t) == 0) return
    matrix = matrix_at(c_loc(a(1, 1)), c_loc(a(min(2, size(a, 1)), 1)), c_loc(a(1, min(2, size(a, 2)))), &
                       shape(a, c_int64_t), storage_size(a)/8, complex_type)
  end function
