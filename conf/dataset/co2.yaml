# Weekly CO₂ at Mauna Loa: a trend and a yearly cycle.
defaults: [file, _self_]
builtin: co2
