import gc
import statistics
import time


async def median_seconds(contenders, expected, rounds):
    """Contenders take turns, so that a noisy moment hits them alike. The first round is warm-up."""
    times = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, contender in contenders.items():
            gc.collect()
            started = time.perf_counter()
            result = await contender()
            times[name].append(time.perf_counter() - started)
            if result != expected:
                raise AssertionError(f"{name} gave {result!r}, not {expected!r}")
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
