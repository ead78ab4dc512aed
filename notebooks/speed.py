# %% [markdown]
# # Speed, in tables
#
# *What did [the speed study](studies/speed.py) find?* This notebook times nothing. It formats the stored result, which
# `make measured` copies to [the measured page](../book/measured.md#speed).

# %%
from helpers import page
from helpers.pipeline import load_study

try:
    study = load_study("speed")
except FileNotFoundError:
    study = None
    page.say("There is no stored result yet: run `make studies STUDIES=speed`.")


# %% tags=["hide-input"]
def one(what, **wanted):
    (row,) = study.where(what=what, **wanted)
    return row


def figures(value):
    """To three of them, with no exponent."""
    return f"{float(f'{value:.3g}'):,g}"


def duration(*times):
    """The range of some times in ms."""
    scale, unit = (1e3, "s") if min(times) >= 100 else (1, "ms")
    ends = dict.fromkeys(figures(end(times) / scale) for end in (min, max))
    return f"{' to '.join(ends)} {unit}"


def cost(row):
    return f"{figures(row['ns'])} ns" if "ns" in row else duration(row["ms"])


# %% tags=["hide-input"]
if study:
    basis = one("basis")
    cases = {
        "A stream of 12,000 stars; gala's leapfrog has 2 Myr steps, no LMC and no "
        "subhalo": one("stream", case="mock AAU"),
        "A halo tracer's step, in single precision": one("step", case="float32"),
        "The same in double": one("step", case="float64"),
        f"A catalogue's {basis['size']:,} basis coefficients; gala's SCF does the "
        "density alone": basis,
    }
    page.say(study.origin, measured="speed-against-gala")
    page.table(
        ["Side by side", "Ours", "gala's", "Ratio"],
        (
            [
                case,
                cost(row),
                cost(one(f"gala's {row['what']}")),
                figures(row["ratio"]),
            ]
            for case, row in cases.items()
        ),
        measured="speed-against-gala",
    )


# %% tags=["hide-input"]
def small_and_large(call, rows, times):
    """A table's row, from the ``rows`` with the fewest stars and with the most."""
    sizes = sorted({end(row["stars"] for row in rows) for end in (min, max)})
    groups = [[row for row in rows if row["stars"] == size] for size in sizes]
    cells = [
        duration(*(ms for row in each for ms in times(row))) for each in groups
    ]
    counts = " and ".join(f"{size:,}" for size in sizes)
    return [f"{call}, for {counts} stars", *[""] * (2 - len(cells)), *cells]


# %% tags=["hide-input"]
if study:
    combined = study.where(what="posterior", name="future_combined")
    alone = [row for row in study.where(what="posterior") if row not in combined]
    sampled = lambda row: [row["ms"] + row["sampling"]]  # noqa: E731
    in_ms, in_s = lambda row: [row["ms"]], lambda row: [1e3 * row["s"]]
    calls = [
        ("`stream.simulate`", study.where(what="sizes"), in_ms),
        ("`stream.read_catalog`", study.where(what="catalogue"), in_ms),
        ("A posterior and 10,000 samples", alone, sampled),
        ("The same by importance, in `future_combined`", combined, sampled),
        ("`stream.forecast`", study.where(what="forecast"), in_s),
    ]
    for name in ("simulate", "log_likelihood"):
        rows = study.where(what="halo", name=name)
        calls.append(
            (f"`halo.{name}`", rows, lambda row: [row["ms"], row["radial"]])
        )
    last = [
        "A halo's posterior and 10,000 samples",
        "",
        cost(one("halo posterior")),
    ]
    page.table(
        ["Call", "Small", "Large"],
        [*(small_and_large(*call) for call in calls), last],
        measured="speed-from-python",
    )

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
if study:
    dataset, sizes = one("dataset"), study.where(what="sizes")
    growth = max(sizes[k]["ms"] / sizes[k - 1]["ms"] for k in range(1, len(sizes)))
    shares = [row["offsets"] for row in study.where(what="observing")]
    page.say(
        f"""A new process imports the package and makes its first stream in {one("new process")["s"]:.1f} s.
Ten times the streams take {dataset["growth"]:.1f} times as long, and ten times the stars at most {growth:.1f}.
{dataset["cores"]} cores make a set of streams {dataset["ratio"]:.2f} times as fast as one. Within a single stream they give at
most {max(row["ratio"] for row in sizes):.1f}, since its random draws are made in order. Observing and binning a
stream add {min(shares):.0%} to {max(shares):.0%}.""",
        measured="speed-from-python",
    )
