# @package _global_
# Penalised splines, which choose their own smoothness. A good first try on any data.
defaults:
  - override /basis: spline
  - override /solver: ridge
