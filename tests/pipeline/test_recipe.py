import pytest

from corpusmill.errors import InputError
from corpusmill.recipe import load_recipe, parse_override, read_settings

START = "name: web\nsources: [{name: crawl, path: data}]\n"


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "web.yaml").write_bytes(text.encode(encoding))
    return load_recipe(tmp_path / "web.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + "near_dedupe: {}", "unknown key 'near_dedupe'. Did you mean 'near_dedup'?"),
        (START + "near_dedup: {treshold: 0.8}", "near_dedup: unknown key 'treshold'. Did you mean 'threshold'?"),
        (
            START + "near_dedup: {threshold: 80}",
            "near_dedup.threshold: Input should be less than or equal to 1, not 80",
        ),
        (START + "clean: {}\nclean: {}", "line 4, column 1: found duplicate key"),
        (START + "clean:\n\tpii: true", "line 4 has a tab"),
        ("name:\xa0web\nsources: [{name: a, path: x}]", "line 1 has a no-break space"),
        (START + "clean：{}\nexact_dedup: {}", "line 3 has a full-width colon"),
        (START + "schedule: every monday", "no cron expression"),
        (START + "train: {}", "add `tokenize: {}`"),
        ("name: web\nsources: [{name: a, path: x}, {name: a, path: y}]", "more than one source is named 'a'"),
        ("name: web\nsources: [{name: a}]", "sources.0.path is missing"),
        ("name: ../web\nsources: [{name: a, path: x}]", "name: Input should be letters and digits"),
        ("", "must hold settings"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError) as error:
        load(tmp_path, text)
    assert message in str(error.value)
    assert "web.yaml" in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows_is_the_same(tmp_path, encoding):
    text = START + "# 中文\nclean: {}\n"
    assert load(tmp_path, text.replace("\n", "\r\n"), encoding) == load(tmp_path, text)


def test_norwegian_is_not_false_and_exponents_are_numbers(tmp_path):
    recipe = load(tmp_path, START + "language: {keep: [en, no]}\nexact_dedup: {false_positive_rate: 1e-15}")
    assert recipe.language.keep == ("en", "no")
    assert recipe.exact_dedup.false_positive_rate == 1e-15


def test_a_bare_section_is_on_and_false_is_off(tmp_path):
    recipe = load(tmp_path, START + "clean:\nnear_dedup: false")
    assert (recipe.clean is not None, recipe.near_dedup) == (True, None)


def test_an_override_changes_one_place_even_under_an_alias(tmp_path):
    (tmp_path / "web.yaml").write_text(START + "quality: &both {keep_fraction: 0.5}\ndsir: *both")
    overrides = dict(map(parse_override, ["quality.keep_fraction=0.7", "sources.0.path=other", "clean.pii=true"]))
    settings = read_settings(tmp_path / "web.yaml", overrides)
    assert (settings["quality"], settings["dsir"]) == ({"keep_fraction": 0.7}, {"keep_fraction": 0.5})
    assert (settings["sources"][0]["path"], settings["clean"]) == ("other", {"pii": True})


def test_credentials_in_urls_do_not_reach_the_manifest(tmp_path):
    recipe = load(tmp_path, START + "language: {model: 'https://me:secret@127.0.0.1/lid.bin?token=secret'}")
    assert "secret" not in str(recipe.for_manifest())
