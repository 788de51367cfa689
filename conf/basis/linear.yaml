# Each input as it is.
_target_: pipeline.bases.Linear
columns: null # the inputs that this basis takes; null for all
