# @package _global_
# Counts of doctor visits have unequal variance, so their standard errors are HC3.
defaults:
  - override /dataset: randhie
inference:
  errors: hc3
