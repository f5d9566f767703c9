"""Write the current format's sample databases: python -m tests.runs.make_fixtures

Those of a format that has been released stay as they are, to show that it can still be read.
"""

from pathlib import Path

from react_graph import open_checkpointer
from react_graph.graph.state import FORMAT
from tests.runs import sample

FIXTURES = Path(__file__).parent / "fixtures"
MAKERS = {"finished": sample.finish, "paused": sample.pause, "in-doubt": sample.leave_in_doubt}

if __name__ == "__main__":
    for name, make in MAKERS.items():
        path = FIXTURES / f"format-{FORMAT}" / f"{name}.sqlite"
        path.unlink(missing_ok=True)
        with open_checkpointer(path) as saver:
            make(saver)
        print(path)
