# Sixteen years of US employment: small and badly conditioned.
defaults: [file, _self_]
builtin: longley
