# Gaussian bumps around centres taken from the data.
_target_: pipeline.bases.Rbf
centers: auto # a count, a list of counts to choose from, or a list of points
width: auto # a number, or a list to choose from
scale: auto # each input's unit of length, as a list
trend: auto # true adds a linear term for each input; auto does when ridge chooses the centres
columns: null # null for all; the other inputs enter linearly
