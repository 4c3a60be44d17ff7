import pytest

from corpusmill.errors import InputError
from corpusmill.pipeline.graph import build_pipeline
from corpusmill.recipe_files import load_recipe, parse_override, read_settings, validate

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
        (START + "clean: {}\nclean: {}", 'line 4, column 1: found duplicate key "clean". Merge the two.'),
        (START + "schedule: 0 3 31 2 *", "never comes"),
        (START + "schedule: {cron: '@daily', timezone: Beijing}", "schedule.timezone: 'Beijing' is no time zone"),
        (START + "custom: {digits: {function: mine.digits}}", "custom.digits.function: write package.module:function"),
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


EVERY_STAGE = """
schedule: "0 3 * * 1"
clean: {chinese_variant: zh-tw, pii: true}
language: {model: lid.176.ftz, keep: [en, zh], min_score: 0.65}
heuristics: {}
perplexity: {fit: {en: "en/*.jsonl", zh: "zh/*.jsonl"}, keep_fraction: 0.67}
quality: {fit: {positive: "*/*.jsonl", negative: "junk/*.jsonl"}, min_score: 0.5}
toxicity: {model: nsfw.bin, max_score: 0.4}
dsir: {target: {en: "en/*.jsonl"}, raw: "junk/*.jsonl", keep_fraction: 0.5, skip: [zh]}
contamination: {benchmarks: [{name: gsm8k, path: gsm8k.jsonl, fields: [question]}], semantic: true}
exact_dedup: {}
near_dedup: {threshold: 0.8}
span_dedup: {unit: paragraph}
gates: {enforce: true}
tokenize: {tokenizer: openai-community/gpt2, formats: [megatron]}
train: {preset: tiny}
"""


@pytest.mark.parametrize(
    "other_form",
    [
        "sources=[{name: a, path: a, format: csv, text_field: body, id_field: key, encoding: gb18030}]",
        "language={fit: {en: a.jsonl, zh: b.jsonl}, keep: [en, zh]}",
        "perplexity={model: {en: en.arpa, zh: zh.arpa}, max: 1000}",
        "quality={model: hq.bin, keep_fraction: 0.1}",
        "quality={model: hq.bin, pareto_alpha: 9}",
        "toxicity={fit: {positive: a.jsonl, negative: b.jsonl}}",
        "span_dedup={unit: sentences}",
        "tokenize={tokenizer: char}",
        "tokenize={fit: {}}",
    ],
)
def test_a_recipe_of_every_stage_gives_the_stages_in_order(tmp_path, other_form):
    file = tmp_path / "web.yaml"
    file.write_text(START + EVERY_STAGE)
    recipe = validate(read_settings(file, dict([parse_override(other_form)])), file)
    assert " ".join(name for name in build_pipeline(recipe, tmp_path).graph.stages if "fit_" not in name) == (
        "ingest gate_input clean language heuristics perplexity quality toxicity dsir contamination select exact_dedup "
        "near_dedup span_dedup gate_corpus release tokenize pack gate_tokens train gate_model"
    )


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
