import pytest

WORDS = {
    "beach": ["sky", "sea", "sand"],
    "meadow": ["sky", "grass"],
    "sunset": ["sun", "dusk"],
    "mountains": ["sky", "snow"],
    "desert": ["dune", "sand"],
    "night": ["moon", "dark"],
}


def words_of(id):
    return WORDS[id.split("-")[0]]


@pytest.fixture
def tagged(index, scenes):
    """The first 48 scenes have their words. The last twelve have none."""
    index.tag({id: words_of(id) for id in list(scenes)[:48]})
    return index
