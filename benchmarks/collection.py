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
AER CigarettesSW packs c(cpi:population,income:taxs)
AER CollegeDistance score -score
AER CPS1988 wage education:parttime
AER EquationCitations cites c(journal,pages,mainequations,appequations)
AER Fatalities fatal c(spirits:miles,pop)
AER GrowthDJ gdp85 c(gdp60,popgrowth:literacy60)
AER GSOEP9402 income c(birthyear:kids,size,marital:memployment)
AER HMDA pirat c(hirat,lvrat,unemp,selfemp,single)
AER MASchools score4 c(expreg,exptot:income,english)
AER NaturalGas consumption price:income
AER NMES1988 visits c(hospital:adl,age,school,income)
AER PSID1982 wage experience:ethnicity
AER RecreationDemand trips quality:costH
AER TravelMode gcost c(mode,wait:travel,income,size)
AER USAirlines cost c(output,price,load)
AER USCrudes price gravity:sulphur
carData Chile statusquo c(population:income,vote)
carData Freedman crime population:density
datasets iris Sepal.Length Sepal.Width:Species
gss wesdr gly c(dur,bmi,ret)
MASS Cars93 Price c(MPG.city,EngineSize:Rev.per.mile,Length:Width,Weight)
MASS survey Height c(Sex:NW.Hnd,Pulse,Age)
mlbench Ionosphere V5 c(V3:V4,V6:V14)
mlbench LetterRecognition onpix c(x.box:high,x.bar:x2bar)
modeldata lending_club int_rate c(funded_amnt,term,annual_inc,revol_util,inq_last_6mths)
modeldata scat Mass c(Species,Number:Taper,d13C:CN)
modeldata stackoverflow Salary c(Country,YearsCodedJob:CareerSatisfaction)
robustbase possumDiv Diversity Shrubs:aspect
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
