"""Look-ups in a directory of 100,000 users against one of 1,000.

    python benchmarks/directory.py

A scan would take 100 times as long. Exits with 1 if any look-up takes over 10 times as long.
"""

import csv
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import yaml

from react_graph_tools import identity_tools

SMALL, LARGE, MOST = 1_000, 100_000, 10
ROLES = {f"role{n}": {"privileges": [f"p{n}"], "inherits": [f"role{n // 2}"]} for n in range(1, 50)}
ROLES["role0"] = {"privileges": ["p0"]}
LOOK_UPS = {
    "username": (0, lambda user: user["username"].upper()),
    "email": (0, lambda user: user["email"]),
    "full name": (0, lambda user: user["name"]),
    "first name": (0, lambda user: user["name"].split()[0]),
    "typo": (0, lambda user: "q" + user["username"][1:]),
    "roles by id": (1, lambda user: user["id"]),
}


def people(count):
    rng = random.Random(0)
    syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
    names = ["".join(rng.choices(syllables, k=3)).title() for _ in range(3_000)]
    for number in range(count):
        first, last = rng.choice(names[:300]), rng.choice(names)
        username = f"{first[0]}{last}{number}".lower()
        yield {
            "id": f"{number:06}",
            "username": username,
            "name": f"{first} {last}",
            "email": f"{username}@example.com",
            "department": "Sample",
            "roles": rng.choice([*ROLES]),
        }


def write(path, users):
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, users[0])
            writer.writeheader()
            writer.writerows(users)
        elif path.suffix == ".yaml":
            yaml.dump(users, file, getattr(yaml, "CSafeDumper", yaml.SafeDumper))
        else:
            json.dump(users, file)
    return path


def timed(function, *args, **options):
    start = time.process_time()
    result = function(*args, **options)
    return time.process_time() - start, result


def look_ups(tools, users):
    asked = random.Random(1).sample(users, 200)
    return {
        name: statistics.median(timed(tools[index].invoke, text(user))[0] for user in asked) * 1000
        for name, (index, text) in LOOK_UPS.items()
    }


def main(folder):
    roles = write(folder / "roles.json", ROLES)
    users = list(people(LARGE))
    few = users[:SMALL]
    small = look_ups(identity_tools(write(folder / "few.json", few), roles=roles), few)
    for suffix in ("yaml", "csv", "json"):
        path, tools = write(folder / f"users.{suffix}", users), None
        seconds, tools = timed(identity_tools, path, roles=roles)
        print(f"load {LARGE:,} users from {suffix}: {seconds:.1f} s")
    large = look_ups(tools, users)
    print(f"{'median CPU ms':<14}{SMALL:>9,}{LARGE:>9,}{'ratio':>7}")
    for name in LOOK_UPS:
        print(f"{name:<14}{small[name]:>9.2f}{large[name]:>9.2f}{large[name] / small[name]:>7.1f}")
    return any(large[name] > MOST * small[name] for name in LOOK_UPS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
