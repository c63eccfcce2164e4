import json

import pytest

import rbir_fast as rbir


@pytest.fixture
def database(empty, photos):
    empty.add(photos, workers=1)
    return empty.path


def test_teach_list_forget_undo_and_reset(cli, database, photos):
    parts = "--point", "10,10", "--box", "0,200,384,56"
    assert (
        cli("teach", database, "dusk", photos / "sunset-2.jpg", *parts)[1] == "dusk\t2 region(s)\n"
    )
    assert "sunset-2.jpg" in cli("search", database, "--keyword", "dusk")[1]
    cli("teach", database, "-", photos / "beach-0.jpg", "--region", "0")
    listed = json.loads(cli("teach", database, "--json")[1])
    assert listed == [{"concept": "dusk", "regions": 2}, {"concept": None, "regions": 1}]
    assert cli("teach", database, "--forget", "dusk")[1] == "-\t1 region(s)\n"
    assert cli("teach", database, "--undo")[1] == "nothing taught\n"
    cli("teach", database, "dusk", photos / "sunset-2.jpg", *parts)
    assert cli("teach", database, "--reset")[1] == "nothing taught\n"


@pytest.mark.parametrize(
    "words", [["dusk"], ["dusk", "a.jpg"], ["--point", "1,1"], ["dusk", "--undo"]]
)
def test_half_a_command_is_refused(cli, database, words):
    code, _, error = cli("teach", database, *words)
    assert (code, "give CONCEPT IMAGE" in error) == (1, True)


@pytest.mark.parametrize(
    "text",
    [
        "path,concept,x,y\nsunset-2.jpg,dusk,10,10\nmeadow-1.jpg,lawn,10,250\n",
        "\ufeffConcept; Path;X;Y;\r\nDusk;sunset-2.jpg;10;10;\r\n;;;;\r\nlawn;meadow-1.jpg;10;250;",
        "path\tconcept\tx\ty\twidth\theight\nsunset-2.jpg\tdusk\t0\t0\t9\t9\nmeadow-1.jpg\tlawn\t10\t250\n",
    ],
)
def test_a_file_of_examples(cli, database, photos, text):
    file = photos / "examples.csv"
    file.write_bytes(text.encode())
    assert cli("teach", database, "--examples", file)[1] == "dusk\t1 region(s)\nlawn\t1 region(s)\n"
    assert "if colour is nearest dusk: dusk" in cli("tree", "--examples", file)[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sunset-2.jpg,dusk,10,10", "the header must name"),
        ("path,concept,x,y\nsunset-2.jpg,,10,10", "line 2: concept is empty"),
        ("path,concept,x,y\nsunset-2.jpg,dusk,ten,10", "line 2: a point needs 2 numbers"),
        ("path,concept,x,y\nsunset-2.jpg,dusk,10,5,10,5", "line 2: it has 6 cells"),
        ("path,concept,x,y\nnowhere.jpg,dusk,10,10", "nowhere.jpg"),
    ],
)
def test_a_bad_file_of_examples(cli, database, photos, text, message):
    (photos / "examples.csv").write_text(text)
    code, _, error = cli("teach", database, "--examples", photos / "examples.csv")
    assert (code, message in error) == (1, True), error


def test_tree_prints_draws_and_can_be_used(cli, empty, tmp_path):
    code, output, _ = cli("tree", "--plot", tmp_path / "tree.png")
    assert (code, output.splitlines()[:-1]) == (0, rbir.concept_tree().rules())
    assert len(json.loads(cli("tree", "--use-in", empty.path, "--json")[1])["words"]) == 10
    assert (tmp_path / "tree.png").read_bytes().startswith(b"\x89PNG")
    assert empty.info()["models"] == ["concepts"]
    cli("tree", "--drop-from", empty.path)
    assert empty.info()["models"] == []
