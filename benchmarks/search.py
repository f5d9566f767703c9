"""Folder search on 1,000 and 10,000 made-up documents: python benchmarks/search.py

Each document has about 400 words, a third of them are Chinese, and each holds one fact that is
then searched for. It fails if a fact is missed or a ratio is above its limit.
"""

import random
import resource
import statistics
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

from react_graph_tools import search_tool

QUERIES = 30
PAGES = {".md": "# {}\n\n{}", ".txt": "{}\n\n{}", ".html": "<title>{}</title><p>{}</p>"}

rng = random.Random(0)
LATIN = ["".join(rng.choices("abdeghiklmnoprstu", k=rng.randint(3, 9))) for _ in range(20_000)]
CHINESE = ["".join(chr(0x4E00 + rng.randrange(2500)) for _ in range(2)) for _ in range(20_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, 20_001)))


def write(folder: Path, count: int) -> list[tuple[str, str]]:
    """Write the documents. Return a query for each, and the file that answers it."""
    questions = []
    for number in range(count):
        words, space, stop = (CHINESE, "", "。") if number % 3 == 0 else (LATIN, " ", ". ")
        sentences = [space.join(rng.choices(words, cum_weights=ZIPF, k=10)) for _ in range(40)]
        # Three words from the whole vocabulary, and one so common that most passages match.
        fact = space.join([*rng.sample(words, 3), words[0]])
        sentences.insert(rng.randrange(40), fact)
        suffix = rng.choice(list(PAGES))
        name = f"{number % 50}/{number}{suffix}"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(PAGES[suffix].format(number, stop.join(sentences)), "utf-8")
        questions.append((fact, name))
    return questions


def measure(count: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        docs, index = Path(scratch, "docs"), Path(scratch, "index")
        questions = rng.sample(write(docs, count), QUERIES)
        tool = search_tool(docs, index_dir=index)

        def ask(query: str, source: str) -> tuple[float, bool]:
            start = time.perf_counter()
            best = tool.invoke(query)["results"][0]
            found = best["source"] == source and query in best["passage"]
            return time.perf_counter() - start, found

        first, _ = ask(*questions[0])
        times, found = zip(*(ask(*question) for question in questions), strict=True)
        (docs / questions[0][1]).write_text("freshly edited")
        edited, fresh = ask("freshly edited", questions[0][1])
        return {
            "first search (s)": first,
            "later search, median (ms)": statistics.median(times) * 1000,
            "search after one edit (ms)": edited * 1000,
            "facts found first (%)": statistics.mean([*found, fresh]) * 100,
            "documents (MB)": sum(file.stat().st_size for file in docs.glob("*/*")) / 1e6,
            "index (MB)": sum(file.stat().st_size for file in index.iterdir()) / 1e6,
            "peak memory (MB)": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        }


def main() -> int:
    small, large = measure(1_000), measure(10_000)
    print(f"{'documents':28}{1_000:>10,}{10_000:>10,}")
    for row in small:
        print(f"{row:28}{small[row]:10.1f}{large[row]:10.1f}")
    build = large["first search (s)"]
    ratios = [
        ("build, 10,000 over 1,000", build / small["first search (s)"], 20),
        ("one edit over a whole build", large["search after one edit (ms)"] / 1000 / build, 0.05),
    ]
    for name, ratio, limit in ratios:
        print(f"{name:28}{ratio:10.3f}  (limit {limit})")
    missed = min(small["facts found first (%)"], large["facts found first (%)"]) < 100
    return int(missed or any(ratio > limit for _, ratio, limit in ratios))


if __name__ == "__main__":
    sys.exit(main())
