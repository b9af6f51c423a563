"""Two poles on a cart, in the setting of Stanley's NEAT code.

Only exactly rounded arithmetic is used, so every machine computes the same bits.
"""

from math import factorial

from skerry_common.kernels.compiling import inline, routine

# The cart's place and speed, then each pole's angle and its rate: metres, radians and seconds.
State = tuple[float, float, float, float, float, float]

START: State = 0.0, 0.0, 0.07, 0.0, 0.0, 0.0
TRACK, FALLEN = 2.4, 0.628329
_CART_MASS, _GRAVITY, _HINGE_FRICTION, _TICK = 1.0, 9.8, 0.000002, 0.01
_LONG, _SHORT = (0.1, 0.5), (0.01, 0.05)  # Mass and half length.
# Taylor's series, highest power first. Exact to 1e-14 up to 1 radian, well past a fall.
_SINE = tuple((-1) ** k / factorial(2 * k + 1) for k in range(7, -1, -1))
_COSINE = tuple((-1) ** k / factorial(2 * k) for k in range(8, -1, -1))


@inline
def _series(terms: tuple[float, ...], square: float) -> float:
    total = 0.0
    for term in terms:
        total = total * square + term
    return total


@inline
def _pole(pole: tuple[float, float], angle: float, rate: float) -> tuple[float, ...]:
    """Its push on the cart, the mass it adds, its cosine, and its own acceleration term."""
    mass, length = pole
    sine, cosine = angle * _series(_SINE, angle * angle), _series(_COSINE, angle * angle)
    own = _HINGE_FRICTION / (mass * length) * rate - _GRAVITY * sine
    push = mass * length * rate * rate * sine + 0.75 * mass * own * cosine
    return push, mass * (1 - 0.75 * cosine * cosine), cosine, own


@routine
def _slope(s: State, force: float) -> State:
    push1, mass1, cosine1, own1 = _pole(_LONG, s[2], s[3])
    push2, mass2, cosine2, own2 = _pole(_SHORT, s[4], s[5])
    cart = (force + push1 + push2) / (_CART_MASS + mass1 + mass2)
    long = -0.75 / _LONG[1] * (cart * cosine1 + own1)
    short = -0.75 / _SHORT[1] * (cart * cosine2 + own2)
    return s[1], cart, s[3], long, s[5], short


@inline
def _plus(s: State, scale: float, d: State) -> State:
    return (
        s[0] + scale * d[0],
        s[1] + scale * d[1],
        s[2] + scale * d[2],
        s[3] + scale * d[3],
        s[4] + scale * d[4],
        s[5] + scale * d[5],
    )


@routine
def pushed(s: State, force: float) -> State:
    """After one action: two Runge-Kutta steps under a constant force, in newtons."""
    for _ in range(2):
        a = _slope(s, force)
        b = _slope(_plus(s, _TICK / 2, a), force)
        c = _slope(_plus(s, _TICK / 2, b), force)
        d = _slope(_plus(s, _TICK, c), force)
        s = _plus(s, _TICK / 6, _plus(_plus(a, 1.0, d), 2.0, _plus(b, 1.0, c)))
    return s


@inline
def has_failed(s: State) -> bool:
    return not (abs(s[0]) <= TRACK and abs(s[2]) <= FALLEN and abs(s[4]) <= FALLEN)
