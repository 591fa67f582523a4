! `use qferry`. Compile this file with your program, since a .mod file suits only one compiler.

!> qferry.h, as it is.
module qferry_c
  use, intrinsic :: iso_c_binding
  implicit none

  enum, bind(c)
    enumerator :: qferry_ok = 0, qferry_invalid_argument, qferry_bad_row, qferry_out_of_memory, &
                  qferry_device_error, qferry_internal_error, qferry_not_positive_definite
    enumerator :: qferry_float32 = 1, qferry_float64, qferry_complex64, qferry_complex128, &
                  qferry_uint8, qferry_int32, qferry_int64
  end enum

  type, bind(c) :: qferry_matrix
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: rows = 0, cols = 0, ld = 0
    integer(c_int) :: type = 0
    character(kind=c_char) :: order = "F"
  end type

  type, bind(c) :: qferry_call
    type(c_ptr) :: device = c_null_ptr, stream = c_null_ptr
    type(c_ptr) :: circuit = c_null_ptr, encoding = c_null_ptr
    type(qferry_matrix) :: samples, others, weights, results
    type(qferry_matrix) :: cotangents, sample_gradients, weight_gradients
    integer(c_int) :: wait = 1
  end type

  interface
    type(c_ptr) function c_last_error() bind(c, name="qferry_last_error")
      import
    end function
    integer(c_int) function c_sync(device, stream) bind(c, name="qferry_sync")
      import
      character(kind=c_char), intent(in) :: device(*)
      type(c_ptr), value :: stream
    end function
    integer(c_int) function c_circuit_create(qasm, features, start, circuit) &
      bind(c, name="qferry_circuit_create")
      import
      character(kind=c_char), intent(in) :: qasm(*)
      character(kind=c_char), intent(in), optional :: features(*), start(*)
      type(c_ptr), intent(out) :: circuit
    end function
    subroutine c_circuit_destroy(circuit) bind(c, name="qferry_circuit_destroy")
      import
      type(c_ptr), value :: circuit
    end subroutine
    integer(c_int) function c_states(job) bind(c, name="qferry_states")
      import
      type(qferry_call), intent(in) :: job
    end function
    integer(c_int) function c_expectation(job, observables, count) bind(c, name="qferry_expectation")
      import
      type(qferry_call), intent(in) :: job
      type(c_ptr), intent(in) :: observables(*)
      integer(c_int), value :: count
    end function
    integer(c_int) function c_probabilities(job, qubits, count) bind(c, name="qferry_probabilities")
      import
      type(qferry_call), intent(in) :: job
      integer(c_int), intent(in) :: qubits(*)
      integer(c_int), value :: count
    end function
    integer(c_int) function c_sample(job, seed) bind(c, name="qferry_sample")
      import
      type(qferry_call), intent(in) :: job
      integer(c_int64_t), value :: seed
    end function
    integer(c_int) function c_fidelity_kernel(job) bind(c, name="qferry_fidelity_kernel")
      import
      type(qferry_call), intent(in) :: job
    end function
    integer(c_int) function c_cholesky(device, stream, type, uplo, n, a, lda, stride_a, count, info) &
      bind(c, name="qferry_cholesky")
      import
      character(kind=c_char), intent(in) :: device(*)
      type(c_ptr), value :: stream, a
      integer(c_int), value :: type
      character(kind=c_char), value :: uplo
      integer(c_int64_t), value :: n, lda, stride_a, count
      integer(c_int32_t), intent(out) :: info(*)
    end function
    integer(c_int) function c_cholesky_solve(device, stream, type, uplo, n, nrhs, a, lda, stride_a, &
                                             b, ldb, stride_b, count) bind(c, name="qferry_cholesky_solve")
      import
      character(kind=c_char), intent(in) :: device(*)
      type(c_ptr), value :: stream, a, b
      integer(c_int), value :: type
      character(kind=c_char), value :: uplo
      integer(c_int64_t), value :: n, nrhs, lda, stride_a, ldb, stride_b, count
    end function
    integer(c_int) function c_cholesky_logdet(device, stream, type, n, a, lda, stride_a, count, logdet) &
      bind(c, name="qferry_cholesky_logdet")
      import
      character(kind=c_char), intent(in) :: device(*)
      type(c_ptr), value :: stream, a, logdet
      integer(c_int), value :: type
      integer(c_int64_t), value :: n, lda, stride_a, count
    end function
  end interface
end module

!> What the calls of both precisions share.
module qferry_common
  use qferry_c
  implicit none

  !> How a row becomes a state: qferry_encoding("qiskit-zz reps=3"), or a circuit of
  !> qferry_read_circuit. Copies of the latter share it, so free only one.
  type :: qferry_encoding
    character(:), allocatable :: name
    type(c_ptr) :: circuit = c_null_ptr
  end type

  !> The texts that a qferry_call points to.
  type :: call_texts
    character(:, c_char), allocatable :: device, encoding
  end type

contains

  subroutine qferry_read_circuit(qasm, circuit, features, start, stat, errmsg)
    character(*), intent(in) :: qasm
    type(qferry_encoding), intent(out) :: circuit
    character(*), intent(in), optional :: features, start
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: status

    if (present(start)) then
      status = c_circuit_create(c_text(qasm), c_text(features, "x"), c_text(start), circuit%circuit)
    else
      status = c_circuit_create(c_text(qasm), c_text(features, "x"), circuit=circuit%circuit)
    end if
    call report(status, stat, errmsg)
  end subroutine

  subroutine qferry_free(circuit)
    type(qferry_encoding), intent(inout) :: circuit

    call c_circuit_destroy(circuit%circuit)
    circuit%circuit = c_null_ptr
  end subroutine

  function c_text(text, default)
    character(*), intent(in), optional :: text, default
    character(:, c_char), allocatable :: c_text

    if (present(text)) then
      c_text = trim(text)//c_null_char
    else
      c_text = default//c_null_char
    end if
  end function

  type(c_ptr) function c_stream(stream)
    type(c_ptr), intent(in), optional :: stream

    c_stream = c_null_ptr
    if (present(stream)) c_stream = stream
  end function

  subroutine begin_call(job, texts, encoding, device, stream)
    type(qferry_call), intent(out) :: job
    type(call_texts), intent(out), target :: texts
    type(qferry_encoding), intent(in) :: encoding
    character(*), intent(in), optional :: device
    type(c_ptr), intent(in), optional :: stream

    texts%device = c_text(device, "cpu")
    job%device = c_loc(texts%device)
    job%stream = c_stream(stream)
    job%circuit = encoding%circuit
    if (.not. allocated(encoding%name)) return
    texts%encoding = c_text(encoding%name)
    job%encoding = c_loc(texts%encoding)
  end subroutine

  !> From the addresses of (1, 1), (2, 1) and (1, 2), so that a GPU's array is never read or copied.
  !> A section that the C interface cannot describe gets a negative `ld`.
  type(qferry_matrix) function matrix_at(first, below, beside, extents, bytes, type) result(matrix)
    type(c_ptr), intent(in) :: first, below, beside
    integer(c_int64_t), intent(in) :: extents(2)
    integer, intent(in) :: bytes, type
    integer(c_intptr_t) :: down, across

    matrix = qferry_matrix(first, extents(1), extents(2), extents(1), type, "F")
    down = transfer(below, down) - transfer(first, down)
    across = transfer(beside, down) - transfer(first, down)
    if (extents(2) > 1) matrix%ld = across/bytes
    if ((extents(1) > 1 .and. down /= bytes) .or. mod(across, int(bytes, c_intptr_t)) /= 0) matrix%ld = -1
  end function

  !> False, after a report, if a matrix has such an `ld`.
  logical function are_plain(matrices, stat, errmsg)
    type(qferry_matrix), intent(in) :: matrices(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    are_plain = all(matrices%ld >= matrices%rows)
    if (.not. are_plain) call fail(qferry_invalid_argument, &
                                   "an array section skips rows or runs backwards; copy it first", stat, errmsg)
  end function

  !> The same, and unless `a` is square and `b` has as many rows.
  logical function is_system(a, b, stat, errmsg)
    type(qferry_matrix), intent(in) :: a, b
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    is_system = .false.
    if (a%rows /= a%cols) then
      call fail(qferry_invalid_argument, "the matrix is not square", stat, errmsg)
    else if (a%rows /= b%rows) then
      call fail(qferry_invalid_argument, "b needs as many rows as the factor", stat, errmsg)
    else
      is_system = are_plain([a, b], stat, errmsg)
    end if
  end function

  subroutine report(status, stat, errmsg)
    integer, intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(kind=c_char), pointer :: letters(:)
    character(:), allocatable :: cause

    if (present(stat)) stat = status
    if (status == qferry_ok) return
    call c_f_pointer(c_last_error(), letters, [huge(0)])
    cause = ""
    do while (letters(len(cause) + 1) /= c_null_char)
      cause = cause//letters(len(cause) + 1)
    end do
    if (status == qferry_bad_row) cause = cause//" (rows count from 0)"
    call fail(status, cause, stat, errmsg)
  end subroutine

  !> As Fortran's own statements do, it ends the program unless the caller has asked for `stat`.
  subroutine fail(status, cause, stat, errmsg)
    integer, intent(in) :: status
    character(*), intent(in) :: cause
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (.not. present(stat)) error stop "qferry: "//cause
    stat = status
    if (present(errmsg)) errmsg = cause
  end subroutine
end module

module qferry_single
  use qferry_common
  implicit none
  private
  integer, parameter :: wp = c_float, real_type = qferry_float32, complex_type = qferry_complex64
  include "qferry_calls.inc"
end module

module qferry_double
  use qferry_common
  implicit none
  private
  integer, parameter :: wp = c_double, real_type = qferry_float64, complex_type = qferry_complex128
  include "qferry_calls.inc"
end module

module qferry
  use qferry_common, only: qferry_encoding, qferry_read_circuit, qferry_free, qferry_ok, &
                           qferry_invalid_argument, qferry_bad_row, qferry_out_of_memory, &
                           qferry_device_error, qferry_internal_error, qferry_not_positive_definite
  use qferry_single
  use qferry_double
  implicit none
end module
