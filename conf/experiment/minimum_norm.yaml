# @package _global_
# More inputs than rows: of all the exact solutions, the shortest.
defaults:
  - override /dataset: wide
  - override /solver: svd
intercept: false
