# Threads of this process.
_target_: pipeline.engines.local.Local
threads: null # null for every core
