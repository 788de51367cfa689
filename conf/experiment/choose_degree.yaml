# @package _global_
# One run picks a polynomial's degree by leave-one-out error.
defaults:
  - override /dataset: sine
  - override /basis: polynomial
basis:
  degree: [1, 2, 3, 5, 7, 9, 12]
