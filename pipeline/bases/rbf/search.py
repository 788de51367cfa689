"""The search for Gaussians: lengths from a small sample, then width and centres from a larger."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from pipeline.bases.inputs import Inputs
from pipeline.bases.rbf.centres import common_unit, natural_width, on_grid
from pipeline.bases.rbf.process import likeliest_process
from pipeline.bases.rbf.scene import Scene
from pipeline.bases.rbf.trials import Trial, Trials
from pipeline.core.arrays import Array

_TRIAL_ROWS = 8000
_WIDTH_STEP = 2**0.5
_MOST_STEPS = 16


@dataclass(frozen=True)
class Search:
    origin: Array
    unit: Array
    """Of the scene's points, in the inputs' units."""
    trials: Trials

    @staticmethod
    def of(
        own: Inputs, linear: Inputs, scale: Array, *, isotropic: bool, width: float | None
    ) -> "Search":
        """For Gaussians of `own`, beside terms in `linear`. A `width` is in units of `scale`."""
        common = common_unit(own.vector("sd"), scale)
        scene_of = partial(Scene.of, own, scale * common, linear)
        # Each length to learn needs rows, and the process costs their cube.
        rows = min(300 + 40 * len(own), 800) // (1 if own.penalised else 2)
        process = likeliest_process(
            scene_of(rows),
            isotropic=isotropic,
            width=width and width / common,
            alphas=own.alphas if own.penalised else (0.0, np.inf),
        )
        trials = Trials(scene_of(_TRIAL_ROWS), process, own.penalised, own.rows)
        return Search(own.vector("mean"), scale * common, trials)

    @property
    def lengths(self) -> Array:
        """The process's, in the inputs' units."""
        return self.unit * self.trials.process.lengths

    def centres(self) -> Array:
        """For Gaussians as wide as the lengths."""
        return self.trials.grown(1.0).centres

    def widths_and_centres(self) -> tuple[Array, Array]:
        trials, grown = self.trials, cache(self.trials.grown)
        best = grown(1.0) if trials.is_settled(grown(1.0)) else self._best(grown, 1.0)
        if not trials.penalised:
            # With no lines to carry a trend the process follows it, and overlooks finer detail.
            points = trials.scene.over(trials.process.lengths)[: trials.most_centres]
            finest = 2 * natural_width(points)
            if finest < best.width and grown(finest).error < best.error - trials.chance:
                best = self._best(grown, finest)
        return self.lengths * best.width, best.centres

    def widths_around(self, centres: Array) -> Array:
        points = on_grid((centres - self.origin) / self.unit) / self.trials.process.lengths
        around = partial(self.trials.around, np.unique(points, axis=0))
        return self.lengths * self._best(around, natural_width(points)).width

    def _best(self, trial_at: Callable[[float], Trial], start: float) -> Trial:
        """Step narrower while that pays or, if the first step does not, wider."""
        best = trial_at(start)
        for step in (1 / _WIDTH_STEP, _WIDTH_STEP):
            for _ in range(_MOST_STEPS):
                other = trial_at(best.width * step)
                if other.error > best.error - self.trials.chance:
                    break
                best = other
            if best.width != start:
                break
        return best
