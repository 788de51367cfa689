# Doctor visits in the RAND Health Insurance Experiment.
defaults: [file, _self_]
builtin: randhie
