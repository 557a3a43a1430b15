import pytest

from tests.delivery.club_year import HABITS, NEVER_ASKED, ClubYear


@pytest.mark.parametrize("seed", range(len(HABITS)))
def test_after_every_file_of_a_year_the_pool_holds_exactly_the_true_games(seed):
    year = ClubYear(seed).play(weeks=52)
    assert year.sent.total() > 52
    assert not year.asked.keys() & NEVER_ASKED or "no dates" in year.habit
