# A B-spline curve for each input, added up. With solver=ridge its roughness is penalised.
_target_: pipeline.bases.Spline
knots: auto # a count, or a list to choose from
degree: 3
columns: null # null for all; the other inputs enter linearly
