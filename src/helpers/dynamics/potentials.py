"""A gala potential as plain data, and as the table that the kernels read. gala's are slow to import, so that waits."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import astropy.units as u
import numpy as np

from helpers.dynamics.orbits import Host, host_accelerations
from helpers.dynamics.poisson import table_nodes, table_of
from helpers.dynamics.units import Array, G

type Description = Sequence[Mapping[str, Any]]

_NOT_STATIC = ("TimeInterpolatedPotential", "EXPPotential", "PyEXPPotential")
_ASYMMETRY, _TABLE_ERROR = 1e-5, 2e-3  # the most allowed of each, as a share of the force


def _acceleration(potential: Any, points: Array, time: float = 0.0) -> Array:
    """At points (n, 3), ``time`` Gyr from today."""
    return -potential.gradient(points.T * u.kpc, t=time * u.Gyr).to_value(u.km**2 / u.s**2 / u.kpc).T


def _test_points() -> Array:
    points = np.random.default_rng(0).normal(size=(400, 3))
    return points * (np.geomspace(0.5, 150, len(points)) / np.linalg.norm(points, axis=1))[:, None]


def _misfit(ours: Array, theirs: Array) -> Array:
    return np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)


def _components(potential: Any) -> Iterator[Any]:
    if isinstance(potential, Mapping):
        for each in potential.values():
            yield from _components(each)
    else:
        yield potential


def _gala_class(name: str) -> Any:
    """One of gala's own simple potentials that reads no file, or None."""
    import gala.potential as gp

    kind = getattr(gp, name, None)
    simple = isinstance(kind, type) and issubclass(kind, gp.PotentialBase) and not issubclass(kind, Mapping)
    return kind if simple and name not in _NOT_STATIC else None


def _describe_component(component: Any) -> dict[str, Any]:
    kind: Any = next((each for each in type(component).__mro__ if each.__module__.startswith("gala.")), object)
    name, _, order = kind.__name__.partition("Lmax")  # gala makes a class for each order of a multipole expansion
    if name in _NOT_STATIC:
        raise ValueError(f"the potential must be static and self-contained, and a {name} is not")
    if _gala_class(name) is None or "Base" in name:
        raise ValueError(
            f"a {type(component).__name__} is not one of gala's own potentials, so results could not record it. "
            "Build it from gala's, or expand it in an SCFPotential or a CylSplinePotential"
        )
    # gala keeps a few switches, such as a disc's vertical profile, out of its parameters.
    switches = inspect.signature(kind.__init__).parameters.keys() - {"units", "origin", "R"}
    values = {key: getattr(component, key) for key in switches if isinstance(getattr(component, key, None), int | str)}
    values |= {**component.parameters, "origin": component.origin, "R": component.R}
    if order:
        values["lmax"] = int(order)
    return {
        "kind": name,
        "units": sorted(str(unit) for unit in component.units),
        "arguments": {
            key: [np.asarray(value).tolist(), str(getattr(value, "unit", ""))] for key, value in sorted(values.items())
        },
    }


def build(description: Description) -> Any:
    """The inverse of `describe`. It makes nothing but gala's own potentials."""
    import gala.potential as gp

    parts = {}
    for k, part in enumerate(description):
        if (kind := _gala_class(part["kind"])) is None:
            raise ValueError(f"{part['kind']!r} is not one of gala's static potentials")
        arguments = {
            key: u.Quantity(value, unit) if unit else np.array(value) if isinstance(value, list) else value
            for key, (value, unit) in part["arguments"].items()
        }
        parts[str(k)] = kind(**arguments, units=[u.Unit(unit) for unit in part["units"]])
    in_c = all(isinstance(part, gp.CPotentialBase) for part in parts.values())
    return (gp.CCompositePotential if in_c else gp.CompositePotential)(**parts)


def describe(potential: Any) -> Description:
    """All that decides the force of a static, axisymmetric potential. Any other is refused."""
    import gala.potential as gp
    from gala.units import DimensionlessUnitSystem

    if not isinstance(potential, gp.PotentialBase):
        raise TypeError(f"potential must be a gala potential or None, not {type(potential).__name__}")
    if potential.units is None or isinstance(potential.units, DimensionlessUnitSystem) or potential.ndim != 3:
        raise ValueError("the potential must have three dimensions and units, such as units=gala.units.galactic")
    description = [_describe_component(each) for each in _components(potential)]

    points = _test_points()
    force = _acceleration(potential, points)
    if not (np.einsum("ij,ij->i", force, points) < 0).all():
        raise ValueError("the potential must pull towards the Galaxy's centre everywhere, and this one does not")
    turn = np.array([[np.cos(1), np.sin(1), 0], [-np.sin(1), np.cos(1), 0], [0, 0, 1]])
    mirror = np.diag([1, 1, -1])
    for other, fault in (
        (_acceleration(potential, points, -1.0), "changes with time"),
        (_acceleration(potential, points @ turn) @ turn.T, "is not axisymmetric: it is barred, triaxial or tilted"),
        (_acceleration(potential, points @ mirror) @ mirror, "is not the same above and below the plane"),
        (_acceleration(build(description), points), "has a force that its gala parameters do not describe"),
    ):
        if not (misfit := _misfit(other, force).max()) < _ASYMMETRY:
            raise ValueError(f"the simulator cannot use this potential, which {fault} (by {misfit:.2%} of the force)")
    return description


def _halo(potential: Any) -> tuple[float, float]:
    """The density and radius of the NFW halo that, with a point mass, best gives the potential's outer mass."""
    radii, scales = np.geomspace(25, 250, 40), np.geomspace(3, 100, 400)
    direction = np.array([2**0.5, 0, 1]) / 3**0.5  # where a quadrupole vanishes
    mass = -_acceleration(potential, np.outer(radii, direction)) @ direction * radii**2 / G
    y = radii / scales[:, None]
    shapes = 4 * np.pi * scales[:, None] ** 3 * (np.log1p(y) - y / (1 + y))
    fits = [np.linalg.lstsq(np.column_stack([shape, np.ones_like(shape)]) / mass[:, None], mass**0) for shape in shapes]
    best = int(np.argmin([fit[1].sum() for fit in fits]))
    return max(float(fits[best][0][0]), 1e-6), float(scales[best])


def tabulate(potential: Any) -> Host:
    """The gravity of a potential that `describe` accepts."""
    radius, z = table_nodes()
    points = np.column_stack([radius.ravel(), np.zeros(radius.size), z.ravel()])
    halo = Host(table_of(np.zeros((2, *radius.shape))), *_halo(potential))
    gradient = host_accelerations(points, halo) - _acceleration(potential, points)
    table = table_of(gradient.T[[0, 2]].reshape(2, *radius.shape))
    # Straight lines between nodes err always to one side, which would add up along an orbit. Centre the error.
    table[2:-2] -= np.diff(table[1:-1], 2, axis=0) / 12
    table[:, 2:-2] -= np.diff(table[:, 1:-1], 2, axis=1) / 12
    host, points = halo._replace(table=table), _test_points()
    misfit = np.quantile(_misfit(host_accelerations(points, host), _acceleration(potential, points)), 0.99)
    if not (misfit < _TABLE_ERROR and np.isfinite(table).all()):
        raise ValueError("the potential's force is too sharp, or is not finite everywhere, so it cannot be tabulated")
    return host
