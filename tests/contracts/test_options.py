from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import optgap
from optgap.contracts.options import given_options, meanings, resolved_options
from optgap.contracts.specs import parse_spec
from support import CONTROLLERS, built_in


class Example(optgap.Controller):
    name = "example"
    count: int = 1
    rate: float = 20.0
    flag: bool = False
    sizes: tuple[int, ...] = (64,)
    mode: Literal["fast", "slow"] = "fast"
    note: str = ""
    file: Path | None = None


def read(spec):
    return Example(**parse_spec(spec)[1])


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("example:count=4e6", "example:count=4000000"),
        ("example: Count = 4_000_000 ,", "example:count=4000000"),
        ("example:rate=20,count=1.0", "example"),
        ("example:sizes=[32, 1e1],flag=YES", "example:flag=true,sizes=[32,10]"),
        ("example:mode=SLOW,rate=inf,file=None,sizes=8", "example:mode=slow,rate=inf,sizes=[8]"),
        ('example:note="a, b"', 'example:note="a, b"'),
    ],
)
def test_spellings(typed, canonical):
    assert repr(read(typed)) == canonical


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("example:rat=1", "unknown option 'rat' of example; the nearest is 'rate'"),
        ("example:rate=0,5", "write decimals as 0.5"),
        ("example:rate=nan", "should be a number"),
        ("example:count=1.5", "valid integer"),
        ("example:count=1e999999999", "count"),
        ("example:rate=1,RATE=2", "twice"),
        ("example:sizes=[1", "not closed"),
        ("example:seeded=false", "unknown option"),
        ("example:mode=quick", "'fast' or 'slow'"),
    ],
)
def test_refusals(typed, message):
    with pytest.raises(optgap.InputError, match=message):
        read(typed)


@given(
    st.fixed_dictionaries(
        {},
        optional={
            "count": st.integers(-(10**20), 10**20),
            "rate": st.floats(allow_nan=False),
            "flag": st.booleans(),
            "sizes": st.lists(st.integers(0, 999)).map(tuple),
            "note": st.text("aé ,[]():=", max_size=8).map(str.strip),
        },
    )
)
def test_a_canonical_spec_reads_back_as_the_same_options(options):
    assert resolved_options(Example, vars(read(repr(Example(**options))))) == resolved_options(Example, options)


def test_a_subclass_changes_a_default_without_annotating_it():
    class Quicker(Example):
        rate = 50.0

    assert (Quicker().rate, repr(Quicker(rate=20))) == (50, "example:rate=20")


VALUES = st.sampled_from(["1", "2e1", "-3", "0.5", "yes", "slow", "[1,2]", "none", '"a,b"']) | st.text(
    '1e.-_[],"', max_size=5
)
TYPED = st.dictionaries(
    st.sampled_from(["count", "RATE", "flag", "sizes", "mode", "note"]), VALUES, min_size=1, max_size=2
)


def test_any_typed_options_read_back_the_same_or_are_refused_in_a_line():
    outcomes = []

    @given(TYPED)
    def trial(options):
        try:
            first = read("example:" + ",".join(f"{name}={text}" for name, text in options.items()))
        except optgap.InputError as error:
            assert "\n" not in str(error)
            outcomes.append("refused")
        else:
            again = read(repr(first))
            assert resolved_options(Example, given_options(again)) == resolved_options(Example, given_options(first))
            outcomes.append("default" if repr(first) == "example" else "set")

    trial()
    assert min(outcomes.count("set"), outcomes.count("refused")) >= 10


@pytest.mark.parametrize("cls", [*CONTROLLERS.values(), *built_in("scenario", "optgap_scenarios").values()])
def test_every_built_in_option_has_its_meaning_in_help(cls):
    for name, meaning in meanings(cls).items():
        assert meaning, name
        assert f"{name}: {meaning}" in cls.__doc__
