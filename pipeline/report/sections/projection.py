"""The fit as geometry: y, its projection ŷ, and the residual e between them."""

import math

import numpy as np

from pipeline.report import facts
from pipeline.report.charts import Axis, Chart, Dots, Label, Line, Mark, colours, figure
from pipeline.report.markup import Html
from pipeline.report.sections.target import Target
from pipeline.report.text import number

# The chart's units are its pixels, so that angles are true.
_WIDTH = 490
_LEFT, _LONGEST_BASE, _TALLEST = 20, 340, 120
_MARGIN_ABOVE, _MARGIN_BELOW = 44, 30
_CORNER = 9


def apex(y: float, fitted: float, residual: float) -> tuple[float, float]:
    """Where y ends if ŷ lies along the first axis, in units of ‖y‖.

    With d the step from the end of ŷ to the foot of y, ‖y‖² = ‖ŷ‖² + 2d‖ŷ‖ + ‖e‖². So d is 0 for
    a projection. Ridge stops short of the foot.
    """
    base, side = fitted / y, residual / y
    step = ((1 - base) * (1 + base) - side**2) / (2 * base) if base > 1e-8 else 0.0
    step = min(max(step, -side), side)
    return base + step, math.sqrt(side**2 - step**2)


def triangles(target: Target) -> Html:
    fit = target.fit
    length = facts.lengths(fit, target.name)
    if not length["y"]:
        return Html()
    residual = 0.0 if facts.is_exact(fit, target.name) else length["residual"]
    is_projection = not facts.is_penalised(fit) and fit.solution.trusted_digits >= 2

    cases = [("From the origin", "y", "ŷ", length["y"], length["fitted"])]
    if fit.settings["intercept"] and facts.metric(fit, "r2", target.name) is not None:
        centred = length["y_centred"], length["fitted_centred"]
        cases.append(("From the mean", "y − ȳ", "ŷ − ȳ", *centred))
    marks: list[Mark] = []
    top = 0.0
    for title, y_name, fitted_name, y, fitted in cases:
        across, up = (fitted / y, residual / y) if is_projection else apex(y, fitted, residual)
        scale = min(_LONGEST_BASE / max(across, fitted / y, 1e-9), _TALLEST / max(up, 1e-9))
        floor = top - _MARGIN_ABOVE - scale * up
        start = max(_LEFT, _WIDTH / 3 - scale * across / 2)  # The label of y needs room.
        corners = np.array([(0, 0), (fitted / y, 0), (across, up)]) * scale + (start, floor)
        angle = number(math.degrees(math.atan2(up, across)), 3)
        sides = zip((y_name, fitted_name, "e"), (y, fitted, residual), strict=True)
        marks += [
            Label(-20, top - 12, f"{title}: {angle}°", "right", colour=colours.MUTED),
            *_triangle(corners, [f"‖{name}‖ = {number(size)}" for name, size in sides]),
        ]
        if is_projection and min(across, up) * scale > 1.5 * _CORNER:
            square = corners[1] + _CORNER * np.array([(-1, 0), (-1, 1), (0, 1)])
            marks.append(Line(square[:, 0], square[:, 1], 1, colour=colours.MUTED))
        top = floor - _MARGIN_BELOW

    height = math.ceil(-top)
    across_axis = Axis(kind="hidden", covers=[0, _WIDTH])
    chart = Chart(across_axis, Axis(kind="hidden", covers=[-height, 0]), marks, (_WIDTH, height))
    return figure("The projection, to scale", chart, _caption(is_projection, len(cases) > 1))


def _triangle(corners: np.ndarray, labels: list[str]) -> list[Mark]:
    origin, fitted, y = corners
    inks = colours.INK, colours.FIT, colours.ACCENT
    sides = np.array([(origin, y), (origin, fitted), (fitted, y)])
    (y_x, y_y), (fitted_x, floor), (_, residual_y) = sides.mean(axis=1)
    return [
        *(
            Line(side[:, 0], side[:, 1], 2, colour=ink)
            for side, ink in zip(sides, inks, strict=True)
        ),
        Dots(corners[:, 0], corners[:, 1], 5, colour=colours.INK),
        Label(y_x, y_y + 11, labels[0], "left", colour=colours.INK),
        Label(fitted_x, floor, labels[1], "below"),
        Label(max(fitted[0], y[0]) + 2, residual_y, labels[2], "right", colour=colours.ACCENT),
    ]


def _caption(is_projection: bool, is_centred: bool) -> str:
    if not is_projection:
        return (
            "A penalty, or a great loss of digits, leaves ŷ short of the projection of y onto the "
            "range of Φ. The residual e then does not meet it at a right angle."
        )
    caption = (
        "ŷ is the point nearest to y in the range of Φ, so the residual e is orthogonal to it."
    )
    return caption + " From the mean, the squared cosine of the angle is R²." * is_centred
