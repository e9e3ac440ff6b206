"""Says in the terminal what was found."""

from evp.tasks import TASKS


class Narration:
    def __init__(self) -> None:
        self.narrators = {task: task.narrator() for task in TASKS}

    @property
    def has_found(self) -> bool:
        return any(narrator.has_found for narrator in self.narrators.values())

    def finish(self) -> None:
        for narrator in self.narrators.values():
            narrator.finish()
        if not self.has_found:
            print("         nothing found")
