"""How a part of the system is doing, for /diagnostics and for reports."""

from dataclasses import dataclass, field

OK, WARN, ERROR = range(3)


@dataclass
class Health:
    level: int = OK
    problems: list[str] = field(default_factory=list)
    values: dict[str, object] = field(default_factory=dict)

    def report(self, problem: str, level: int = WARN) -> None:
        self.problems.append(problem)
        self.level = max(self.level, level)
