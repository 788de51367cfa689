# A Dask cluster. Needs the dask extra.
_target_: pipeline.engines.dask.Dask
workers: null # how many to start on this machine
address: null # or a running scheduler to join, such as tcp://127.0.0.1:8786
threads: null # for each worker started; null shares the cores out
timeout: 5.0 # seconds to wait for the scheduler, or for a first worker
