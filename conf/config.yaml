# Any setting can be changed on the command line, as key=value. docs/settings.md describes them.
defaults:
  - _self_
  - dataset: co2
  - basis: linear
  - solver: svd
  - engine: local
  - experiment: null

task: fit # fit, predict, compare, ui, serve, log or register
intercept: true
seed: 0 # decides random splits, folds and samples

split:
  _target_: pipeline.tables.split.Split
  test: 0.0 # the share of rows held out
  by: random # random, time, group or flag
  column: null # the column that time, group and flag use

# How a list of candidates, such as basis.degree=[1,2,3], is narrowed to one.
select:
  _target_: pipeline.stages.settings.Select
  by: loo # loo, gcv, kfold, aic or bic
  folds: 5

inference:
  errors: classical # classical, hc0, hc1, hc2, hc3 or cluster
  cluster: null # the column that errors=cluster groups by
  level: 0.95 # of every interval

tracking:
  enabled: true
  uri: null # MLFLOW_TRACKING_URI if set, else mlflow.db in the working folder
  experiment: null # named after the dataset

report:
  enabled: true # write report.html
  rows: false # write each row's residual, leverage and influence to rows.parquet

compare:
  sweep: null # only the runs of one sweep: its id, or latest

# Where task=ui and task=serve listen.
server:
  host: 127.0.0.1
  port: null # 5000 for the UI, 5001 for a model

model: latest # or a run id, a runs:/ or models:/ URI, or a run's folder
name: null # of the run; for task=register, of the registered model
output: null # a fit's folder, a prediction's file or a comparison's page; new under outputs/
data_digest: null # a fit says so if its data has another digest
