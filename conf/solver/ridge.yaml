# Least squares with a penalty on the weights. The intercept is never penalised.
_target_: pipeline.core.solvers.Ridge
alpha: auto # a number, or a list to choose from
standardize: true # false penalises the weights in the inputs' own units
precision: auto # auto, double or extended
textbook: false # true applies the plain formula, with no scaling or refinement
