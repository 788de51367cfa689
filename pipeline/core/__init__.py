"""Least squares on arrays. Nothing here knows about files, columns or settings files.

Notation: Φ is the N×M matrix of terms as the user defined them and w its weights. The fit runs on
a better-conditioned basis B of the same range, with coefficients θ, so that Bθ = Φw and w = Tθ.
"""
