"""Time whole screens, each in a fresh process: CPU seconds with all its workers, and their peak memory together.

    python -m experiments.performance.whole_screen --gdsc DIR [--only JOB ...] [--scale SHARE] [--jobs N]

A unit is one single-precision product of a job's responses with its features, on one core. `run` is timed from its
start, on an empty folder, and the other jobs from when their Dataset is ready. A first run also compiles.
"""

import argparse
import contextlib
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_limits

import pcs_drug as pcs
from experiments.common import rivals
from experiments.common.gdsc_screen import TABLES, Screen, parser_for
from experiments.common.markdown_tables import show

#: Simulated screens, as lines, responses and genes.
SIZES = {"prism": (560, 1448, 19_000), "crispr": (1000, 18_000, 19_000)}
JOBS = {
    "small": "findings(), 40 of GDSC2's lines and one drug",
    "gdsc2": "findings(), GDSC2",
    "ipss": "ipss, one drug of GDSC2",
    "run": "pcs-drug run, GDSC2",
    "prism": "findings(), PRISM's size",
    "crispr": "findings(), a CRISPR screen's size",
}
RUN = [sys.executable, "-c", "from pcs_drug.cli import main; main()", "run"]
_TISSUES, _FACTORS = 20, 10
_ROWS_TIMED = 500


def simulated(n_lines: int, n_responses: int, n_genes: int, seed: int) -> Screen:
    """Genes follow tissues and programmes. Responses share one factor, and every other one has two markers."""
    rng = np.random.default_rng(seed)
    tissue = rng.integers(_TISSUES, size=n_lines)
    programmes = rng.normal(size=(n_lines, _FACTORS)) + rng.normal(size=(_TISSUES, _FACTORS))[tissue]
    X = rng.normal(size=(n_lines, n_genes)) + programmes @ rng.normal(0, 0.2, (_FACTORS, n_genes))
    Y = rng.standard_t(5, (n_lines, n_responses)) + rng.normal(size=(_TISSUES, n_responses))[tissue]
    Y += (rng.normal(size=n_lines) + 0.3 * programmes[:, 0])[:, None]
    for _ in range(2):
        Y[:, ::2] += 0.35 * X[:, rng.integers(n_genes, size=Y[:, ::2].shape[1])]
    Y[rng.random(Y.shape) < 0.1] = np.nan
    lines = pd.Index([f"line{n}" for n in range(n_lines)])
    rna, response = pd.DataFrame(X, lines).add_prefix("GENE"), pd.DataFrame(Y, lines).add_prefix("drug")
    return Screen({"rna": rna}, response, pd.Series(tissue, lines, name="tissue").map("tissue {}".format), "AUC")


def screen_of(job: str, args: argparse.Namespace) -> Screen:
    if job in SIZES:
        n_lines, n_responses, n_genes = SIZES[job]
        return simulated(n_lines, round(args.scale * n_responses), n_genes, args.seed)
    screen = Screen.read(args.gdsc)
    if job == "small":
        return screen.only(screen.response["Trametinib"].dropna().sample(40, random_state=0).index, ["Trametinib"])
    return screen.only(drugs=["Trametinib"]) if job == "ipss" else screen


def unit(screen: Screen) -> float:
    """Return the seconds of one product. A large screen's is timed on some of its responses."""
    X = np.hstack([table.reindex(screen.response.index).fillna(0) for table in screen.omics.values()], dtype=np.float32)
    Y = np.ascontiguousarray(screen.response.fillna(0).T, dtype=np.float32)
    rows = Y[:_ROWS_TIMED]
    with threadpool_limits(1):
        return min(timeit.repeat(lambda: rows @ X, number=1, repeat=7, timer=time.process_time)) * len(Y) / len(rows)


def work(job: str, args: argparse.Namespace) -> None:
    """Do one job in this process, and print the CPU seconds that went before its timed part."""
    screen = screen_of(job, args)
    if job == "ipss":
        print(time.process_time(), flush=True)
        for table in TABLES:
            rivals.ipss(screen.table(table), screen.response.iloc[:, 0], screen.tissue, args.seed)
        return
    data, discover = screen.dataset(), pcs.discover
    del screen
    print(time.process_time(), flush=True)
    discover(data, seed=args.seed, n_jobs=args.jobs, progress=False).findings()


def command(job: str, screen: Screen, folder: Path, args: argparse.Namespace) -> list[str]:
    if job != "run":
        return [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--work", job]
    screen.response.to_csv(folder / "response.csv")
    options = [f"--omics={table}={args.gdsc / table}.csv.gz" for table in TABLES]
    options += [f"--response={folder / 'response.csv'}", f"--measure={screen.measure}", f"--out={folder / 'out'}"]
    return [*RUN, *options, *([f"--jobs={args.jobs}"] if args.jobs else [])]


def watch(arguments: list[str], log: Path) -> tuple[float, float]:
    """Run a command, and return the CPU seconds and the peak bytes of it and all that it starts."""
    seconds, peak = {}, 0
    with log.open("w") as out, psutil.Popen(arguments, stdout=out) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):  # a worker may end while it is being read
                tree = [process, *process.children(recursive=True)]
                seconds |= {each.pid: sum(each.cpu_times()[:2]) for each in tree}
                peak = max(peak, sum(each.memory_info().rss for each in tree))
            time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"{' '.join(arguments)} failed:\n{log.read_text()}")
    return sum(seconds.values()), peak


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--scale", type=float, default=1, help="the share of a simulated screen's responses to make")
    parser.add_argument("--jobs", type=int, help="worker processes; by default none, or for run one a core")
    parser.add_argument("--work", choices=JOBS, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.work:
        return work(args.work, args)

    rows = {}
    for job in args.only:
        screen = screen_of(job, args)
        with tempfile.TemporaryDirectory() as name:
            log = Path(name, "log")
            seconds, peak = watch(command(job, screen, Path(name), args), log)
            seconds -= 0 if job == "run" else float(log.read_text().split()[0])
        shape, one = screen.response.shape, unit(screen)
        rows[job] = {
            "job": JOBS[job],
            "lines": shape[0],
            "responses": shape[1],
            "CPU s": seconds,
            "unit, ms": 1000 * one,
        }
        rows[job] |= {"units": round(seconds / one) if shape[1] > 1 else None, "peak GB": peak / 1e9}
    show("Whole screens", pd.DataFrame(rows.values()), digits=1)
    if {"gdsc2", "ipss"} <= set(rows):
        ratio = rows["ipss"]["CPU s"] * rows["gdsc2"]["responses"] / rows["gdsc2"]["CPU s"]
        print(f"\nIf each drug took ipss as long, findings() is {ratio:.0f} times as fast on GDSC2.")


if __name__ == "__main__":
    main()
