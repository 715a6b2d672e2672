"""The result of a check: in words, as JSON (which is also a baseline), and as JUnit XML."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import msgspec

from exactml.base.output import JUNIT, REPORT, PathLike, write_bytes
from exactml.base.wording import counted, printable
from exactml.experiments.checks.gates import Gate
from exactml.experiments.checks.outcomes import Outcome
from exactml.experiments.checks.suites import REPORT_FORMAT
from exactml.experiments.stored import read_stamped, stamped

VERSION = 4  # written only for what version 3 cannot hold: a partition, or a verified optimum
_BLAME = {
    "heuristic": "the heuristic fell short of the optimum",
    "mle": "the answer is optimal, but the MLE is not the planted set",
    "both": "the heuristic fell short, and the MLE is not the planted set either",
    "tie": "the answer ties with the planted set",
}


class Report(msgspec.Struct, kw_only=True):
    heuristic: str
    gates: list[Gate]
    instances: list[Outcome]
    unchecked: list[str] = []  # the instances that an interrupted run did not reach

    @classmethod
    def load(cls, path: PathLike) -> "Report":
        return read_stamped(path, REPORT_FORMAT, VERSION, cls)

    def __bool__(self) -> bool:
        """So that `assert exactml.check(...)` means what it seems to."""
        return self.passed

    @property
    def passed(self) -> bool:
        return self.complete and all(gate.passed for gate in self.gates)

    @property
    def undecided(self) -> bool:
        """Whether it has not passed, but only for want of proofs."""
        return self.complete and not self.passed and all(it.passed or it.undecided for it in self.gates)

    @property
    def complete(self) -> bool:
        return not self.unchecked

    @property
    def _total(self) -> int:
        return len(self.instances) + len(self.unchecked)

    @property
    def optimal_rate(self) -> float:
        return sum(it.status == "optimal" for it in self.instances) / self._total

    def conclusions(self) -> Iterator[str]:
        statuses = Counter(it.status for it in self.instances).most_common()
        tally = ", ".join(f"{count:,} {status}" for status, count in statuses)
        yield f"{self.heuristic} on {counted(len(self.instances), 'instance')}{tally and ': '}{tally}."
        if unknown := sum(it.optimum is None for it in self.instances):
            yield (
                f"On {unknown:,}, the optimum is not proven, so a gap is a range: "
                "from the best known answer to the bound."
            )
        if moved := sum(it.moved > 0 for it in self.instances):
            yield f"On {moved:,}, the answer had the wrong size, and was scored after rebalancing (moved)."
        blamed = Counter(it.blame for it in self.instances)
        yield from (f"On {blamed[who]:,}, {why} ({who})." for who, why in _BLAME.items() if blamed[who])
        if stale := sum(it.optimum_source == "stale" for it in self.instances):
            yield f"{counted(stale, 'stored optimum', 'stored optima')} no longer fitted; solved anew."
        yield from (f"{it.verdict} {it.name}: {it.message}." for it in self.gates)

    def to_dict(self) -> dict[str, Any]:
        parted = any(it.positions and isinstance(it.positions[0], list) for it in self.instances)
        verified = any(it.optimum_source == "verified" for it in self.instances)
        return stamped(self, REPORT_FORMAT, VERSION if parted or verified else 3) | {
            "passed": self.passed,
            "complete": self.complete,
            "optimal_rate": self.optimal_rate,
        }

    def save(self, path: PathLike) -> None:
        write_bytes(path, json.dumps(self.to_dict(), indent=1).encode() + b"\n", over=REPORT)

    def save_junit(self, path: PathLike) -> None:
        """A test case for each gate and instance. The undecided and the unchecked fail, as a skip passes."""
        root = ElementTree.Element("testsuites")
        suite = ElementTree.SubElement(root, "testsuite", name=printable(f"exactml check: {self.heuristic}"))
        cases = [("instances", it.instance, it.seconds, it.violations, it.finding) for it in self.instances]
        cases += [("instances", name, 0.0, ["complete"], "not checked") for name in self.unchecked]
        cases += [("gates", it.name, 0.0, [] if it.passed else [it.name], it.message) for it in self.gates]
        for group, name, seconds, broken, text in cases:
            case = ElementTree.SubElement(
                suite, "testcase", classname=f"exactml.{group}", name=printable(name), time=f"{seconds:.4f}"
            )
            if broken:
                ElementTree.SubElement(case, "failure", type=" ".join(broken), message=printable(text))
            ElementTree.SubElement(case, "system-out").text = printable(text)
        totals = {"tests": len(cases), "failures": len(suite.findall("*/failure")), "errors": 0}
        suite.attrib |= {name: str(count) for name, count in totals.items()}
        suite.set("time", f"{sum(it.seconds for it in self.instances):.4f}")
        ElementTree.indent(root)
        write_bytes(path, ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n", over=JUNIT)
