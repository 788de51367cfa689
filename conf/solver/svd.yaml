# Singular value decomposition. Solves every problem; takes the least norm where there is a choice.
_target_: pipeline.core.solvers.Svd
precision: auto # auto, double or extended
textbook: false # true applies the plain formula, with no scaling or refinement
