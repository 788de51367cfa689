"""Solve and diagnose: in one pass where the data is long and the first answer is good."""

from pipeline.core.arrays import column_squares
from pipeline.core.refinement import Measured
from pipeline.core.solution import Draft, Solution
from pipeline.core.solve import STEADY, solve
from pipeline.core.solvers import Solver
from pipeline.stages.diagnose import Findings, diagnose
from pipeline.stages.projection import Projection
from pipeline.stages.select import Choice


def solve_and_diagnose(
    choice: Choice, solver: Solver, errors: str, keep_rows: bool
) -> tuple[Solution, Projection, Findings]:
    training, system = choice.rows.training, choice.system
    early: list[tuple[Draft, Findings]] = []

    def inspect(draft: Draft) -> Measured:
        found = diagnose(training, Projection.of(choice, draft), errors, None, keep_rows)
        early.append((draft, found))
        return found.gradient, found.training.squares

    is_long = len(training.parts) > 1 and system.factor.route != "gathered"
    solution = solve(system, solver, choice.alpha, inspect if is_long else None)
    projection = Projection.of(choice, solution)
    for draft, found in early:
        moved = column_squares(system.factor.r @ (solution.coefficients - draft.coefficients))
        if (moved <= STEADY**2 * found.training.squares).all():
            return solution, projection, found
    found = diagnose(training, projection, errors, solution.residual_squares, keep_rows)
    return solution, projection, found
