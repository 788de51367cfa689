# Generated: a noisy sine.
defaults: [file, _self_]
builtin: sine
