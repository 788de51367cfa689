# QR factorisation. Solves every problem: tall, wide or rank-deficient.
_target_: pipeline.core.solvers.Qr
precision: auto # auto, double or extended
textbook: false # true applies the plain formula, with no scaling or refinement
