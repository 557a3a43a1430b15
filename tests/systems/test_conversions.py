import pytest

from gradewire.systems.conversions import CONVERSIONS, convert


@pytest.mark.parametrize(
    ("source", "target", "grade", "converted"),
    [
        ("bcf", "fide", 175, 2000),
        ("ecf-2009", "fide", 175, 2050),
        ("ecf-2009", "elo", 175, 2000),
        ("ecf-2020", "ecf-four-digit", 160, 1900),
    ],
)
def test_four_conversions_work_both_ways(source, target, grade, converted):
    assert convert(f"{source}-to-{target}", grade) == converted
    assert convert(f"{target}-to-{source}", converted) == grade


@pytest.mark.parametrize(
    ("source", "new"), [("adult", 124), ("junior", 129), ("rapid-adult", 128), ("rapid-junior", 136)]
)
def test_old_ecf_grades_convert_one_way_and_on_average(source, new):
    name = f"ecf-old-{source}-to-ecf-2009"
    assert convert(name, 100) == pytest.approx(new)
    assert "on average only" in CONVERSIONS[name].caveat


@pytest.mark.parametrize(
    ("scale", "system", "grade", "converted"),
    [
        ("bcf", "elo", 175, 2000),
        ("ecf-2009", "elo", 175, 2000),
        ("ecf-2009", "fide", 175, 2050),
        ("fide", "ecf", 2050, 175),
    ],
)
def test_a_pools_system_shows_the_target_of_a_bare_scale(scale, system, grade, converted):
    assert convert(scale, grade, system) == converted


@pytest.mark.parametrize(("scale", "system"), [("uscf", "elo"), ("bcf", "ngs"), ("bcf", None)])
def test_an_unknown_scale_is_refused_with_the_valid_names(scale, system):
    with pytest.raises(ValueError, match="the conversions are bcf-to-fide, "):
        convert(scale, 100, system)


def test_a_conversion_cannot_leave_the_range_of_grades():
    with pytest.raises(ValueError, match="must be within"):
        convert("bcf-to-fide", 999_999)
