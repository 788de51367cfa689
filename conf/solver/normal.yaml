# The normal equations, by Cholesky. Refuses a problem that it cannot solve accurately.
_target_: pipeline.core.solvers.Normal
precision: auto # auto, double or extended
textbook: false # true applies the plain formula, with no scaling or refinement
