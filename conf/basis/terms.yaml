# Several bases, each on its own columns. Inputs that no entry names enter linearly.
#
# terms:
#   - {basis: polynomial, columns: [date], degree: 3}
#   - product:
#       - {basis: fourier, columns: [hour], period: 24}
#       - {basis: linear, columns: [workday]}
_target_: pipeline.bases.Terms
terms: []
