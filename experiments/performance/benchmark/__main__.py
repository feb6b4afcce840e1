"""Time pcs_drug and its peers on the same data, folds and settings, and check that their answers agree.

    python experiments/performance/benchmark --data DIR --out DIR [--job lasso sgsr] [--size small]

It needs Linux, and Rscript with glmnet and ranger; adelie is timed if it is installed. --data holds
stadrip/protein.csv, stadrip/drug_resp.csv, ccle/CCLE_RPPA_Ab_info_20181226.csv, ccle/methylation_808.csv.gz,
ccle/CCLE_NP24.2009_Drug_data_2015.02.24.csv, gdsc/expression.csv.gz, gdsc/copy_number.tsv.gz,
gdsc/gdsc2_ln_ic50.csv.gz and gene_sets/biocarta.gmt.

Each program runs in a fresh process on one thread, after a warm-up. Start-up, compilation and reading are not timed;
peak memory is the whole process's. A Python peer is stopped once it has used more time than R and than --patience,
since it cannot then be the fastest. At the large size, scikit-learn's linear models and the vflow study, which uses
them, run only with --all-peers. The exit status is 1 if any answers disagree.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterable
from contextlib import redirect_stdout
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from agreement import Check
from cases import SIZES, Case, Effort, load_case
from jobs import JOBS, SLOW, Job
from processes import OURS, Run, run_python, run_r, write_inputs

sys.path.append(str(Path(__file__).parents[3]))
from experiments.common.markdown_tables import show


class Outcome(NamedTuple):
    job: Job
    shape: str
    work: str
    ours: Run
    peers: dict[str, Run]
    checks: dict[str, list[Check]]


def compare(job: Job, case: Case, effort: Effort, folder: Path, python_peers: list[str]) -> Outcome:
    inputs = job.inputs(case, effort)
    write_inputs(folder, inputs)
    ours = run_python(OURS, job.kind, folder)
    extra = job.inputs_of_r(inputs, ours.answers, effort)
    write_inputs(folder, extra)
    inputs |= extra
    peers = {job.r_peer: run_r(job.kind, folder)}
    limit = max(peers[job.r_peer].seconds, effort.patience)
    peers |= {name: run_python(name, job.kind, folder, limit) for name in python_peers}
    answers = {name: run.answers for name, run in peers.items() if run.answers}
    shape = "{:,} x {:,}".format(*case.X.shape)
    return Outcome(job, shape, job.describe(inputs), ours, peers, job.check(inputs, ours.answers, answers))


def headline(outcome: Outcome) -> tuple[str, ...]:
    name, fastest = min(outcome.peers.items(), key=lambda peer: (not peer[1].answers, peer[1].seconds))
    ratio, target = fastest.seconds / outcome.ours.seconds, outcome.job.target
    verdict = f"{target}x, {'met' if ratio >= target else 'missed'}"
    return outcome.job.title, outcome.shape, outcome.work, name, f"{ratio:.1f}x", verdict


def costs(outcome: Outcome) -> Iterable[tuple[str, ...]]:
    for name, run in {OURS: outcome.ours, **outcome.peers}.items():
        over, memory = ("", f"{run.peak_mb:.0f}") if run.answers else ("over ", "stopped")
        ratio = run.seconds / outcome.ours.seconds
        yield outcome.job.title, outcome.shape, name, f"{over}{run.seconds:.3f}", f"{over}{ratio:.1f}x", memory
    for name in outcome.job.python_peers:
        if name not in outcome.peers:
            yield outcome.job.title, outcome.shape, name, "not run", "", ""


def verdicts(outcome: Outcome) -> Iterable[tuple[str, ...]]:
    for name, checks in outcome.checks.items():
        for check in checks:
            figures = f"{check.value:.3f}", f"{check.limit:g}", "yes" if check.passed else "**NO**"
            yield outcome.job.title, outcome.shape, name, check.name, *figures


def report(outcomes: list[Outcome]) -> None:
    def table(rows: Iterable[tuple[str, ...]], *columns: str) -> pd.DataFrame:
        return pd.DataFrame(rows, columns=["Job", "Size", *columns])

    show("Ratios", table(map(headline, outcomes), "Work", "Fastest peer", "Its CPU time / ours", "Target"))
    show("Costs", table(chain(*map(costs, outcomes)), "Program", "CPU s", "CPU time / ours", "Peak MB"))
    show("Agreement", table(chain(*map(verdicts, outcomes)), "Peer", "Check", "Value", "At most", "Agrees"))


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder of real data")
    parser.add_argument("--out", type=Path, required=True, help="a folder for benchmark.md and temporary files")
    parser.add_argument("--job", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--size", nargs="+", choices=SIZES, default=list(SIZES))
    peers = parser.add_mutually_exclusive_group()
    peers.add_argument("--all-peers", action="store_true", help="leave out no peer at the large size")
    peers.add_argument("--only-r", action="store_true", help="leave out the Python peers")
    for name in Effort._fields:
        parser.add_argument(f"--{name}", type=int, help="replaces the number that each job sets for each size")
    return parser.parse_args()


def main() -> None:
    options = parse()
    options.out.mkdir(parents=True, exist_ok=True)
    given = {name: getattr(options, name) for name in Effort._fields if getattr(options, name)}
    outcomes = []
    for size in options.size:
        jobs = [JOBS[name] for name in options.job if size in JOBS[name].effort]
        case = load_case(options.data, size) if jobs else None
        for job in jobs:
            peers = [name for name in job.python_peers if options.all_peers or (job.kind, size, name) not in SLOW]
            peers = [] if options.only_r else peers
            with tempfile.TemporaryDirectory(dir=options.out) as folder:
                outcomes.append(compare(job, case, job.effort[size]._replace(**given), Path(folder), peers))
            print(*headline(outcomes[-1]), sep="; ", file=sys.stderr)
            with (options.out / "benchmark.md").open("w") as file, redirect_stdout(file):
                report(outcomes)
    report(outcomes)
    if not all(check.passed for outcome in outcomes for checks in outcome.checks.values() for check in checks):
        sys.exit("Some answers disagree: see the last table.")


if __name__ == "__main__":
    main()
