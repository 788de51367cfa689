# Generated: more inputs than rows.
defaults: [file, _self_]
builtin: wide
