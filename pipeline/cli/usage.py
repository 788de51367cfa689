"""The text of --help."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
"""Inside the package once it is installed, and beside it in a checkout."""

_TEXT = """\
orthofit: least squares that says how many digits it trusts.

Usage: orthofit [options] [key=value ...]

Fit
  orthofit solver=svd basis=rbf                         the bundled CO2 data
  orthofit dataset.path=sales.csv dataset.target=price 'dataset.features=[area,city]'
  orthofit basis=polynomial 'basis.degree=[1,2,3,5]'    one run picks the best
  orthofit basis=spline solver=ridge split.test=0.2     hold rows out

Compare
  orthofit -m solver=qr,ridge basis=polynomial,rbf      a run for each combination
  orthofit task=compare                                 a leaderboard, and a page of plots
  orthofit task=ui                                      the same runs in MLflow

Use
  orthofit task=predict model=latest dataset.path=new.csv output=predictions.csv
  orthofit task=serve model=latest                      predictions over HTTP
  orthofit task=register model=latest name=prices       then: model=models:/prices/1
  orthofit task=log model=outputs/RUN                   log a fit that missed its store

Choices
{choices}

Common settings
  dataset.missing=error|drop|impute     dataset.exclude, .categorical, .row_weight
  inference.errors=classical|hc3|...    split.test, .by, .column     intercept=false
  tracking.enabled=false                tracking.uri, .experiment    output=FOLDER

Options
  -m, --multirun     sweep over comma-separated values
  --cfg job          print every setting in force, and stop
  --repeat RUN       start from the config.yaml of an earlier run
  --config-dir DIR   add your own dataset/, basis/, solver/ or experiment/ files
  --version

Exit status: 0 done, 2 input or settings refused, 1 anything else."""


def usage() -> str:
    groups = sorted(folder for folder in CONF.iterdir() if folder.is_dir())
    options = {group.name: sorted(file.stem for file in group.glob("*.yaml")) for group in groups}
    lines = [f"  {group + '=':<13}{', '.join(names)}" for group, names in options.items()]
    return _TEXT.format(choices="\n".join(lines))
