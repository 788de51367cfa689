# @package _global_
# A quadratic trend plus a yearly cycle, scored on the last fifth of the record.
defaults:
  - override /dataset: co2
  - override /basis: terms
basis:
  terms:
    - {basis: polynomial, columns: [date], degree: 2}
    - {basis: fourier, columns: [date], period: year, harmonics: 2}
split:
  test: 0.2
  by: time
  column: date
