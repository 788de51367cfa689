# Powers of the inputs, and their products.
_target_: pipeline.bases.Polynomial
degree: 3 # or a list to choose from
columns: null # null for all; the other inputs enter linearly
