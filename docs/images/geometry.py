"""Draws geometry.png from real solutions: python docs/images/geometry.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import pipeline

BLUE, ORANGE, GREY = "#1f5fa8", "#c8551b", "#666666"


def arrow(axes, start, end, colour):
    style = {"arrowstyle": "-|>", "color": colour, "lw": 1.8, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", end, start, arrowprops=style)


def right_angle(axes, corner, first, second, size):
    a, b = (size * (end - corner) / np.linalg.norm(end - corner) for end in (first, second))
    axes.plot(*np.transpose([corner + a, corner + a + b, corner + b]), color=GREY, lw=1)


def projection(axes):
    on_paper = np.array([[1, 0], [0.5, 0.4], [0, 1]])
    terms, y = np.array([[2.0, 0], [0.3, 2.6], [0, 0]]), np.array([2.0, 1.8, 2.0])
    fitted, origin = pipeline.Projector.onto(terms) @ y @ on_paper, np.zeros(2)
    plane = np.array([[-0.5, -0.8, 0], [3.2, -0.8, 0], [3.2, 3.2, 0], [-0.5, 3.2, 0]]) @ on_paper
    axes.fill(*plane.T, color=BLUE, alpha=0.1, lw=0)
    for column in terms.T:
        arrow(axes, origin, column @ on_paper, GREY)
    arrow(axes, origin, y @ on_paper, "black")
    arrow(axes, origin, fitted, BLUE)
    arrow(axes, fitted, y @ on_paper, ORANGE)
    right_angle(axes, fitted, origin, y @ on_paper, 0.25)
    axes.text(1.7, 1.85, "y")
    axes.text(3.0, 0.58, "ŷ = Py", color=BLUE)
    axes.text(3.0, 1.8, "e = (I − P)y", color=ORANGE)
    axes.text(2.2, 0.02, "φ₁", color=GREY)
    axes.text(1.36, 0.95, "φ₂", color=GREY)
    axes.text(-0.5, -0.62, "range of Φ", color=BLUE)
    axes.set(title="More rows than terms: project y", xlim=(-1, 4.9), ylim=(-0.8, 3))


def least_norm(axes):
    terms, y, origin = [[1.0, 2.0]], [5.0], np.zeros(2)
    solution = pipeline.lstsq(terms, y)
    weights, null = solution.weights, solution.null_space[:, 0]
    null = null * np.sign(null[0])
    axes.plot(*np.transpose([weights - 1.7 * null, weights + 3.4 * null]), color=BLUE)
    axes.plot(*np.transpose([-0.6 * null, 1.6 * null]), color=GREY, ls="--")
    arrow(axes, origin, weights, "black")
    arrow(axes, origin, weights + 2.4 * null, GREY)
    right_angle(axes, weights, origin, weights + null, 0.25)
    for alpha in 15, 5, 1.5:
        shrunk = pipeline.lstsq(terms, y, pipeline.Ridge(alpha, standardize=False)).weights
        axes.plot(*shrunk, "o", color=ORANGE)
        axes.text(*shrunk - [0.14, 0.02], f"ridge, α = {alpha}", color=ORANGE, ha="right")
    axes.text(1.05, 2.12, "w = Φ⁺y")
    axes.text(2.3, 1.48, "every w with Φw = y", color=BLUE)
    axes.text(2.1, 0.35, "longer", color=GREY)
    axes.text(1.5, -0.72, "null space of Φ", color=GREY)
    axes.set(title="Fewer rows than terms: take the shortest w", xlim=(-1.4, 4.5), ylim=(-0.8, 3))


if __name__ == "__main__":
    plt.rcParams["font.size"] = 11
    figure, panels = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    for draw, axes in zip((projection, least_norm), panels, strict=True):
        draw(axes)
        axes.set_aspect("equal")
        axes.set_axis_off()
    figure.savefig(Path(__file__).with_suffix(".png"), dpi=130)
