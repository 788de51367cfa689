# Sines and cosines.
_target_: pipeline.bases.Fourier
period: auto # a number; on a date column also day, week or year
harmonics: 3 # or a list to choose from
columns: null # null for all; the other inputs enter linearly
