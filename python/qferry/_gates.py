"""A circuit's gates, with the names, arguments and matrices that Qiskit gives them."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsFloat, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from qferry import _core
from qferry._core import Expression
from qferry._producers import refuse_gradient

Angle: TypeAlias = Expression | SupportsFloat
Qubits: TypeAlias = SupportsIndex | Iterable[SupportsIndex]


def qubit_list(qubits: Any) -> list[int]:
    """Of one qubit, or of several. torch.compile traces this, and cannot catch a TypeError."""
    is_several = isinstance(qubits, Iterable) and getattr(qubits, "ndim", 1) > 0
    if isinstance(qubits, str) or not (is_several or hasattr(type(qubits), "__index__")):
        raise TypeError(f"a qubit is a whole number, not {qubits!r:.40}")
    listed = [operator.index(qubit) for qubit in (qubits if is_several else [qubits])]
    for qubit in listed:
        if abs(qubit) >= 1 << 31:
            raise ValueError(f"no circuit has a qubit {qubit}")
    return listed


def refuse_trainable(number: Any) -> None:
    refuse_gradient(number, ", or use a symbol from the circuit's weights()")


def _angle(angle: Any) -> Expression | float:
    if isinstance(angle, Expression):
        return angle
    refuse_trainable(angle)
    if getattr(angle, "ndim", 0) > 0:
        raise TypeError(f"an angle is one value, such as x[0], not an array of {len(angle)}")
    if not hasattr(angle, "__float__") or np.iscomplexobj(angle):
        raise TypeError(f"an angle is a real number or an expression, not {angle!r:.40}")
    return float(angle)


class Gates:
    """A list in place of a qubit repeats the gate, and `controls` adds qubits that must be 1."""

    def _edit(self) -> _core.Circuit:
        raise NotImplementedError

    def append(
        self,
        name: str,
        angles: Iterable[Angle] = (),
        qubits: Qubits = (),
        *,
        controls: Qubits = (),
        inverse: bool = False,
        matrix: ArrayLike = (),
    ) -> None:
        """Add any of Qiskit's standard gates by its name, or its inverse."""
        values = [_angle(angle) for angle in angles]
        elements = np.asarray(matrix, complex).ravel().tolist()
        self._edit().append(
            name, values, qubit_list(qubits), qubit_list(controls), inverse, elements
        )

    def _each(
        self, name: str, angles: Sequence[Angle], qubits: Sequence[Qubits], controls: Qubits
    ) -> None:
        lists, fixed = [qubit_list(each) for each in qubits], qubit_list(controls)
        lengths = {len(each) for each in lists} - {1}
        if len(lengths) > 1:
            raise ValueError(f"the lists of qubits for {name} differ in length")
        values = [_angle(angle) for angle in angles]
        for k in range(lengths.pop() if lengths else 1):
            self._edit().append(
                name, values, [each[k % len(each)] for each in lists], fixed, False, []
            )

    def pauli_rotation(self, theta: Angle, word: str, *, controls: Qubits = ()) -> None:
        """exp(-i theta P / 2), for a word such as "X0 Y2"."""
        self._edit().pauli_rotation([_angle(theta)], word, qubit_list(controls))

    def pauli(self, pauli_string: str, qubits: Qubits, *, controls: Qubits = ()) -> None:
        """The last letter acts on the first qubit."""
        listed = qubit_list(qubits)
        if len(listed) != len(pauli_string) or set(pauli_string) - set("IXYZ"):
            raise ValueError(f"{pauli_string!r:.40} is not one of I, X, Y and Z for each qubit")
        for letter, qubit in zip(reversed(pauli_string), listed, strict=True):
            self.append("id" if letter == "I" else letter.lower(), (), qubit, controls=controls)

    def unitary(self, obj: ArrayLike, qubits: Qubits, *, controls: Qubits = ()) -> None:
        """A fixed matrix on one or two qubits, of which the first is its low bit."""
        self.append("unitary", (), qubits, controls=controls, matrix=obj)

    def global_phase(self, theta: Angle, *, controls: Qubits = ()) -> None:
        """A factor of exp(i theta)."""
        self.append("global_phase", [theta], controls=controls)

    def barrier(self, *qubits: Qubits) -> None:
        """Does nothing."""

    def mcx(self, control_qubits: Qubits, target_qubit: Qubits) -> None:
        """X with any number of controls."""
        self.x(target_qubit, controls=control_qubits)

    def mcp(self, lam: Angle, control_qubits: Qubits, target_qubit: Qubits) -> None:
        """P with any number of controls."""
        self.p(lam, target_qubit, controls=control_qubits)

    def mcrx(self, theta: Angle, q_controls: Qubits, q_target: Qubits) -> None:
        """RX with any number of controls."""
        self.rx(theta, q_target, controls=q_controls)

    def mcry(self, theta: Angle, q_controls: Qubits, q_target: Qubits) -> None:
        """RY with any number of controls."""
        self.ry(theta, q_target, controls=q_controls)

    def mcrz(self, lam: Angle, q_controls: Qubits, q_target: Qubits) -> None:
        """RZ with any number of controls."""
        self.rz(lam, q_target, controls=q_controls)

    def id(self, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """The identity."""
        self._each("id", [], [qubit], controls)

    def x(self, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """Pauli X."""
        self._each("x", [], [qubit], controls)

    def y(self, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """Pauli Y."""
        self._each("y", [], [qubit], controls)

    def z(self, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """Pauli Z."""
        self._each("z", [], [qubit], controls)

    def h(self, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """Hadamard."""
        self._each("h", [], [qubit], controls)

    def s(self, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """diag(1, i)."""
        self._each("s", [], [qubit], controls)

    def sdg(self, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """diag(1, -i)."""
        self._each("sdg", [], [qubit], controls)

    def t(self, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """diag(1, exp(i pi / 4))."""
        self._each("t", [], [qubit], controls)

    def tdg(self, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """diag(1, exp(-i pi / 4))."""
        self._each("tdg", [], [qubit], controls)

    def sx(self, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """The square root of X."""
        self._each("sx", [], [qubit], controls)

    def sxdg(self, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """The inverse of SX."""
        self._each("sxdg", [], [qubit], controls)

    def rx(self, theta: Angle, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """exp(-i theta X / 2)."""
        self._each("rx", [theta], [qubit], controls)

    def ry(self, theta: Angle, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """exp(-i theta Y / 2)."""
        self._each("ry", [theta], [qubit], controls)

    def rz(self, phi: Angle, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """exp(-i phi Z / 2)."""
        self._each("rz", [phi], [qubit], controls)

    def p(self, theta: Angle, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """diag(1, exp(i theta))."""
        self._each("p", [theta], [qubit], controls)

    def r(self, theta: Angle, phi: Angle, qubit: Qubits, *, controls: Qubits = ()) -> None:
        """A rotation by theta about cos(phi) X + sin(phi) Y."""
        self._each("r", [theta, phi], [qubit], controls)

    def u(
        self, theta: Angle, phi: Angle, lam: Angle, qubit: Qubits, *, controls: Qubits = ()
    ) -> None:
        """P(phi) RY(theta) P(lam)."""
        self._each("u", [theta, phi, lam], [qubit], controls)

    def cx(self, control_qubit: Qubits, target_qubit: Qubits, *, controls: Qubits = ()) -> None:
        """Controlled X."""
        self._each("cx", [], [control_qubit, target_qubit], controls)

    def cy(self, control_qubit: Qubits, target_qubit: Qubits, *, controls: Qubits = ()) -> None:
        """Controlled Y."""
        self._each("cy", [], [control_qubit, target_qubit], controls)

    def cz(self, control_qubit: Qubits, target_qubit: Qubits, *, controls: Qubits = ()) -> None:
        """Controlled Z."""
        self._each("cz", [], [control_qubit, target_qubit], controls)

    def ch(self, control_qubit: Qubits, target_qubit: Qubits, *, controls: Qubits = ()) -> None:
        """Controlled H."""
        self._each("ch", [], [control_qubit, target_qubit], controls)

    def cs(self, control_qubit: Qubits, target_qubit: Qubits, *, controls: Qubits = ()) -> None:
        """Controlled S."""
        self._each("cs", [], [control_qubit, target_qubit], controls)

    def csdg(self, control_qubit: Qubits, target_qubit: Qubits, *, controls: Qubits = ()) -> None:
        """Controlled SDG."""
        self._each("csdg", [], [control_qubit, target_qubit], controls)

    def csx(self, control_qubit: Qubits, target_qubit: Qubits, *, controls: Qubits = ()) -> None:
        """Controlled SX."""
        self._each("csx", [], [control_qubit, target_qubit], controls)

    def crx(
        self, theta: Angle, control_qubit: Qubits, target_qubit: Qubits, *, controls: Qubits = ()
    ) -> None:
        """Controlled RX."""
        self._each("crx", [theta], [control_qubit, target_qubit], controls)

    def cry(
        self, theta: Angle, control_qubit: Qubits, target_qubit: Qubits, *, controls: Qubits = ()
    ) -> None:
        """Controlled RY."""
        self._each("cry", [theta], [control_qubit, target_qubit], controls)

    def crz(
        self, theta: Angle, control_qubit: Qubits, target_qubit: Qubits, *, controls: Qubits = ()
    ) -> None:
        """Controlled RZ."""
        self._each("crz", [theta], [control_qubit, target_qubit], controls)

    def cp(
        self, theta: Angle, control_qubit: Qubits, target_qubit: Qubits, *, controls: Qubits = ()
    ) -> None:
        """Controlled P."""
        self._each("cp", [theta], [control_qubit, target_qubit], controls)

    def cu(
        self,
        theta: Angle,
        phi: Angle,
        lam: Angle,
        gamma: Angle,
        control_qubit: Qubits,
        target_qubit: Qubits,
        *,
        controls: Qubits = (),
    ) -> None:
        """Controlled U, times exp(i gamma)."""
        self._each("cu", [theta, phi, lam, gamma], [control_qubit, target_qubit], controls)

    def swap(self, qubit1: Qubits, qubit2: Qubits, *, controls: Qubits = ()) -> None:
        """Exchanges the qubits."""
        self._each("swap", [], [qubit1, qubit2], controls)

    def iswap(self, qubit1: Qubits, qubit2: Qubits, *, controls: Qubits = ()) -> None:
        """Exchanges |01> and |10>, with a factor of i."""
        self._each("iswap", [], [qubit1, qubit2], controls)

    def dcx(self, qubit1: Qubits, qubit2: Qubits, *, controls: Qubits = ()) -> None:
        """CX from the first qubit to the second, and then back."""
        self._each("dcx", [], [qubit1, qubit2], controls)

    def ecr(self, qubit1: Qubits, qubit2: Qubits, *, controls: Qubits = ()) -> None:
        """The echoed cross-resonance gate."""
        self._each("ecr", [], [qubit1, qubit2], controls)

    def rxx(self, theta: Angle, qubit1: Qubits, qubit2: Qubits, *, controls: Qubits = ()) -> None:
        """exp(-i theta XX / 2)."""
        self._each("rxx", [theta], [qubit1, qubit2], controls)

    def ryy(self, theta: Angle, qubit1: Qubits, qubit2: Qubits, *, controls: Qubits = ()) -> None:
        """exp(-i theta YY / 2)."""
        self._each("ryy", [theta], [qubit1, qubit2], controls)

    def rzz(self, theta: Angle, qubit1: Qubits, qubit2: Qubits, *, controls: Qubits = ()) -> None:
        """exp(-i theta ZZ / 2)."""
        self._each("rzz", [theta], [qubit1, qubit2], controls)

    def rzx(self, theta: Angle, qubit1: Qubits, qubit2: Qubits, *, controls: Qubits = ()) -> None:
        """exp(-i theta ZX / 2), with Z on the first qubit."""
        self._each("rzx", [theta], [qubit1, qubit2], controls)

    def xx_plus_yy(
        self, theta: Angle, beta: Angle, qubit1: Qubits, qubit2: Qubits, *, controls: Qubits = ()
    ) -> None:
        """exp(-i theta (XX + YY) / 4), in a frame turned by beta about Z."""
        self._each("xx_plus_yy", [theta, beta], [qubit1, qubit2], controls)

    def xx_minus_yy(
        self, theta: Angle, beta: Angle, qubit1: Qubits, qubit2: Qubits, *, controls: Qubits = ()
    ) -> None:
        """exp(-i theta (XX - YY) / 4), in a frame turned by beta about Z."""
        self._each("xx_minus_yy", [theta, beta], [qubit1, qubit2], controls)

    def cswap(
        self,
        control_qubit: Qubits,
        target_qubit1: Qubits,
        target_qubit2: Qubits,
        *,
        controls: Qubits = (),
    ) -> None:
        """Controlled SWAP."""
        self._each("cswap", [], [control_qubit, target_qubit1, target_qubit2], controls)

    def ccx(
        self,
        control_qubit1: Qubits,
        control_qubit2: Qubits,
        target_qubit: Qubits,
        *,
        controls: Qubits = (),
    ) -> None:
        """Toffoli."""
        self._each("ccx", [], [control_qubit1, control_qubit2, target_qubit], controls)

    def ccz(
        self,
        control_qubit1: Qubits,
        control_qubit2: Qubits,
        target_qubit: Qubits,
        *,
        controls: Qubits = (),
    ) -> None:
        """Z with two controls."""
        self._each("ccz", [], [control_qubit1, control_qubit2, target_qubit], controls)

    def rccx(
        self,
        control_qubit1: Qubits,
        control_qubit2: Qubits,
        target_qubit: Qubits,
        *,
        controls: Qubits = (),
    ) -> None:
        """Toffoli, up to relative phases."""
        self._each("rccx", [], [control_qubit1, control_qubit2, target_qubit], controls)

    def rcccx(
        self,
        control_qubit1: Qubits,
        control_qubit2: Qubits,
        control_qubit3: Qubits,
        target_qubit: Qubits,
        *,
        controls: Qubits = (),
    ) -> None:
        """X with three controls, up to relative phases."""
        self._each(
            "rcccx", [], [control_qubit1, control_qubit2, control_qubit3, target_qubit], controls
        )
