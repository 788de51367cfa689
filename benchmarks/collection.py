"""Real data that R's packages publish, none of which had a say in the automatic settings."""

import io
import subprocess
from collections.abc import Iterator
from os import environ

import polars as pl
import polars.selectors as cs

MOST_ROWS = 1100
"""Evenly spaced rows stand for longer tables, whose grid search would take hours."""

# Package, table, target and inputs, the last as R's `subset(select=)` takes them.
_TABLES = """
AER CPS1985 wage education:married
AER Electricity1970 cost output:fuelshare
AER Guns violent c(prisoners:density,law)
AER Journals subs price:foundingyear
AER Municipalities expenditures revenues:grants
AER OECDGas gas c(year,income:cars)
AER TeachingRatings eval c(minority:beauty,division:allstudents)
carData Davis weight c(sex,height:repht)
carData Salaries salary rank:sex
carData Transact time t1:t2
carData Wong piq c(days:age,viq)
datasets Theoph conc Wt:Time
gss Sachs praf pmek:pjnk
MASS birthwt bwt age:ftv
MASS gilgais e80 -e80
MASS npr1 por x:perm
mlbench PimaIndiansDiabetes2 glucose -glucose
mlbench Sonar V30 V1:V25
mlbench Vehicle Comp Circ:Holl.Ra
modeldata attrition MonthlyIncome c(Age,JobLevel,TotalWorkingYears,YearsAtCompany,DistanceFromHome)
modeldata car_prices Price -Price
modeldata credit_data Price c(Seniority,Time,Age,Expenses:Amount)
modeldata penguins body_mass_g -body_mass_g
robustbase NOxEmissions LNOx LNOxEm:sqrtWS
sp meuse zinc c(x,y,elev:om)
sp meuse.grid dist x:y
"""
_EXPORT = """
data({table}, package = "{package}")
inputs <- subset(as.data.frame({table}), select = {inputs})
as_text <- function(x) if (is.numeric(x)) x else ifelse(is.na(x), NA, paste("level", x))
inputs[] <- lapply(inputs, as_text)
rows <- setNames(cbind(inputs, {table}${target}), c(paste0("x", seq_along(inputs)), "y"))
write.csv(na.omit(rows), row.names = FALSE)
"""


def in_r(script: str, given: str = "") -> subprocess.CompletedProcess[str]:
    one_thread = environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    command = ["Rscript", "-e", script]
    return subprocess.run(command, input=given, env=one_thread, capture_output=True, text=True)


def published_by_r() -> Iterator[tuple[str, pl.DataFrame]]:
    """The complete rows of each table whose package is installed, with the target named `y`."""
    for line in _TABLES.strip().splitlines():
        package, table, target, inputs = line.split()
        printed = in_r(_EXPORT.format(package=package, table=table, target=target, inputs=inputs))
        if printed.returncode == 0:
            rows = pl.read_csv(io.StringIO(printed.stdout), infer_schema_length=None)
            rows = rows.gather_every(-(-len(rows) // MOST_ROWS))
            yield f"`{package}::{table}`", rows.with_columns(cs.numeric().cast(pl.Float64))
