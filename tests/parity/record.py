"""R's answers to the parity cases. Rewrite them with: python -m tests.parity.record [group ...]"""

import gzip
import json
import sys
from functools import cache
from pathlib import Path

import numpy as np

from discrim.compat.checks import NOT_COMPARED
from discrim.compat.session import RValue
from discrim.compat.verification import ask_r, compared
from tests.parity.case import cases, groups


def _path(group):
    return Path(__file__).parent / "answers" / f"{group}.json.gz"


@cache
def _recorded(group):
    return json.loads(gzip.decompress(_path(group).read_bytes()))


def recorded_answers(group, case):
    entry = _recorded(group)[case.name]
    answers = {
        quantity: RValue(np.array(answer["values"], dtype=answer["dtype"]), answer["names"])
        for quantity, answer in entry["answers"].items()
    }
    return answers, entry["versions"]


def _entry(case):
    result = case.result()
    answers, versions = ask_r(result)
    report = compared(result, answers, versions)
    if not report.passed:
        print(f"{case.name}:\n{report}\n")
    verdicts = report.table["verdict"]
    kept = {
        quantity: {"values": a.values.tolist(), "dtype": a.values.dtype.name, "names": a.names}
        for quantity, a in answers.items()
        if isinstance(a, RValue) and verdicts[quantity] != NOT_COMPARED
    }
    return {"versions": versions, "answers": kept}


if __name__ == "__main__":
    for group in sys.argv[1:] or groups():
        entries = {case.name: _entry(case) for case in cases(group) if case.recorded}
        _path(group).write_bytes(gzip.compress(json.dumps(entries).encode(), mtime=0))
        print(f"{group}: recorded {len(entries)} cases")
