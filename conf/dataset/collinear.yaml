# Generated: inputs that depend on one another.
defaults: [file, _self_]
builtin: collinear
