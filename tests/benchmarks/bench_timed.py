"""Needs R and its package msm, which also supplies the data."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.fitting.registry import create
from engine.fitting.timed.estimation import Visits, log_rate_errors
from tests.benchmarks.harness import Row, best_time

PEER = """
library(msm)
write.csv(cav[c("PTNUM", "years", "state")], commandArgs(TRUE)[1], row.names = FALSE)
allowed <- rbind(c(0, .25, 0, .25), c(.166, 0, .166, .166), c(0, .25, 0, .25), c(0, 0, 0, 0))
fit <- function() msm(state ~ years, subject = PTNUM, data = cav, qmatrix = allowed)
cat(fit()$minus2loglik, min(replicate(3, system.time(fit())[["elapsed"]])))
"""


def rows():
    work = "Continuous-time fit to `cav`, with intervals"
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "peer.R"), Path(folder, "cav.csv")
        script.write_text(PEER)
        command = ["Rscript", script, table]
        done = shutil.which("Rscript") and subprocess.run(command, capture_output=True, text=True)
        if not done or done.returncode:
            yield Row(work, float("nan"), note="needs R and its package msm, for the data too")
            return
        people, years, states = np.loadtxt(table, delimiter=",", skiprows=1).T
    deviance, theirs = map(float, done.stdout.split())

    def fit():
        starts = np.flatnonzero(np.diff(people, prepend=0))
        fields = {"states": tuple("1234"), "starts": starts, "times": years}
        sample = Sample.of(Dataset(Question.TIMED, ValueKind.STATES, states - 1, **fields), 1)
        found = create("ctmc:1-2 1-4 2-1 2-3 2-4 3-2 3-4").fit(sample)
        log_rate_errors(found.rates, Visits.of(sample))
        return -2 * found.log_likelihoods(sample).sum()

    ours, found = best_time(fit)
    np.testing.assert_allclose(found, deviance, atol=2e-3)
    yield Row(work, ours, "R msm", theirs, 3)
