"""The factors by which conventions differ."""

from math import sqrt


def recognisable_factors(n: int) -> dict[str, float]:
    """Factors by name, with their reciprocals."""
    factors = {
        "2": 2.0,
        "n": float(n),
        "sqrt(2)": sqrt(2),
        "sqrt(n)": sqrt(n),
        "sqrt(2n)": sqrt(2 * n),
        "2n": 2.0 * n,
        "n/2": n / 2,
        "sqrt(n/2)": sqrt(n / 2),
        "2 sqrt(n)": 2 * sqrt(n),
        "2 sqrt(2)": 2 * sqrt(2),
        "4": 4.0,
        "n^2": float(n) ** 2,
    }
    named: dict[str, float] = {}
    for name, value in factors.items():
        compound = name[0] in "2n" and len(name) > 1 and "^" not in name
        inverse = "2/n" if name == "n/2" else f"1/({name})" if compound else f"1/{name}"
        named |= {name: value, inverse: 1 / value}
    if n > 1:
        for name, value in (("n/(n-1)", n / (n - 1)), ("(n-1)/n", (n - 1) / n)):
            named |= {name: value, f"sqrt({name})": sqrt(value)}
    return named


def factors_near(value: float, n: int, within: float) -> list[str]:
    """The names of the recognisable factors whose ratio to `value` is `within` of 1."""
    return [name for name, own in recognisable_factors(n).items() if abs(value / own - 1) <= within]
