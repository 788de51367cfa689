# Your own data. Giving dataset.path chooses this option; the bundled datasets build on it.
_target_: pipeline.tables.dataset.Dataset
path: null # a file, a folder or a glob
builtin: null # or a bundled dataset, which brings its own target
rows: null # the size of a generated dataset
name: null # names the MLflow experiment; null for the file's name

# What each column is for.
target: null # a column, or a list of columns fitted together
features: null # null for every column with no other role
exclude: []
categorical: [] # number columns that are really labels
row_weight: null

# What the values may be.
missing: error # error, drop or impute
similar_levels: error # levels that differ only in case or punctuation: error, merge or keep
checks: null # such as {price: {min: 0}, city: {allowed: [Oslo, Rome]}, id: {unique: true}}

# How the file is written. Null leaves it to be worked out.
columns: null # names for a file with no header
separator: null
decimal: null
encoding: null # null for UTF-8
skip_rows: null
skip_footer: null
sheet: null
missing_values: null # more spellings of a missing value
not_missing: null # usual spellings that are real values here, such as NA for Namibia
date_format: null # such as "%d/%m/%Y"

storage_options: null # for object storage; passed to polars
scratch: null # a folder for temporary files
