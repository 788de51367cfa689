# @package _global_
# The Keeling curve: a cubic trend plus a yearly cycle.
defaults:
  - override /dataset: co2
  - override /basis: terms
basis:
  terms:
    - {basis: polynomial, columns: [date], degree: 3}
    - {basis: fourier, columns: [date], period: year, harmonics: 3}
